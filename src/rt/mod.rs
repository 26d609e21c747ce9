//! The executor: virtual threads, which take turns as a [`Run`](racefuzz_core::run::Run) says. A shim
//! asks for [`current()`], and is the real thing if there is none.

mod abort;
mod context;
mod current;
mod execution;
#[cfg_attr(
    not(all(target_arch = "x86_64", target_os = "linux", target_env = "gnu")),
    path = "no_fiber.rs"
)]
mod fiber;
mod host;
mod leaks;
mod limits;
mod objects;
mod panics;
mod printing;
mod recent;
mod runner;
mod sites;
mod strays;
mod teardown;
mod threads;

pub use self::current::Current;
pub use self::execution::Exploration;
pub use self::leaks::Key;
pub use self::limits::Limits;
pub use self::objects::{Object, unique};
pub use self::panics::{Payload, catch, message, panicking};
pub use self::printing::PrintFrames;
pub use self::runner::{Body, Describe, Pulse, Runner, Verdict};
pub use self::sites::Locations;
pub use self::strays::note_stray;
pub use self::threads::RunThread;

/// Where the program called a shim.
pub type Caller = &'static core::panic::Location<'static>;

/// The running virtual thread, if this is one. Under `cargo racefuzz test` it never is: the
/// command controls the real primitives.
#[inline]
pub fn current() -> Option<Current> {
    (!cfg!(racefuzz) && host::is_inside()).then(Current::new)
}
