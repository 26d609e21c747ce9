//! The private executor behind the shims: virtual threads, of which one runs at a time, as a
//! [`Run`](racefuzz_core::run::Run) says. A shim asks for [`current()`], and is the real thing if there is none.
//!
//! Each layer uses only those before it.
//!
//! | Layer | Files |
//! |---|---|
//! | Stacks and thread-local storage to run on | `context/`, `unwind` |
//! | The tables of a run | `sites`, `stacks`, `objects`, `ledger`, `limits`, `panic_log`, `printing`, `strays`, `heartbeat` |
//! | All state of a run, and who goes next | `execution` |
//! | What a shim can ask, on a virtual thread | `current`, then `steps`, `waiting`, `threads`, `tasks`, `locals` |
//! | Panics and aborts | `abort`, `hook` |
//! | One run from its plan to its outcome | `runner` |

mod abort;
mod context;
mod current;
mod execution;
mod heartbeat;
mod hook;
mod ledger;
mod limits;
mod locals;
mod objects;
mod panic_log;
mod printing;
mod recent;
mod runner;
mod sites;
#[cfg(feature = "backtrace")]
mod stacks;
mod steps;
#[cfg(feature = "symbolic")]
mod strays;
mod tasks;
mod threads;
mod unwind;
mod waiting;

pub use self::current::{Current, current, panicking};
pub use self::execution::{Body, Exploration, Setup};
pub use self::heartbeat::Heartbeat;
pub use self::ledger::Key;
pub use self::limits::Limits;
pub use self::objects::{Object, unique};
pub use self::panic_log::BodyResult;
pub use self::printing::PrintFrames;
pub use self::runner::Runner;
pub use self::sites::{Locations, workspace_root};
pub use self::steps::StepMode;
#[cfg(feature = "symbolic")]
pub use self::strays::note_stray;
pub use self::threads::RunThread;
pub use self::unwind::{Payload, catch, message};

/// Where the program called a shim.
pub type Caller = &'static core::panic::Location<'static>;
