//! Async tasks as actors, on an executor that keeps its own queues, timers and threads.
//!
//! A front end reports what an executor does: that it spawns a task, wakes one, or *offers* one to be
//! polled. A thread that is offered a task stops at a *gate*. The scheduler then picks among all the
//! ready tasks that this thread could get to, as it picks among threads.
//!
//! ```text
//! queue: a b c    the executor offers a, and the scheduler picks c
//!        b c      a is held: kept out of the queue, and not polled
//!        c        b is held
//!        a b      c is polled, and the held tasks are requeued
//! ```
//!
//! That is a *seek*. The task that is sought stays in the queue throughout, so the executor never runs
//! out of work: it does not park, advance a paused clock or report that it has stalled. An await that
//! may return `Pending` is a scheduling point too. If another task of its thread is picked there, the
//! await does return `Pending`, and a seek begins.
//!
//! The executor's own code is trusted. It takes no steps, and runs *unscheduled*: whenever it can,
//! before the scheduler is asked. So does the program's code that a seek passes through.
//!
//! | File | Job |
//! |---|---|
//! | `terms.rs` | The terms in which a front end speaks of tasks and executors |
//! | `state.rs` | Futures, executors, and what each thread is in the middle of |
//! | `sections.rs` | A thread enters and leaves an executor's code, a `block_on` or a `select!` |
//! | `wakes.rs` | A task is spawned, becomes ready, or ends |
//! | `polls.rs` | A task is offered, and is held or polled |
//! | `awaits.rs` | A task comes to an await, an async lock or a `select!` |
//! | `reach.rs` | Which ready tasks the scheduler may pick, and which thread then seeks the one it has |
//! | `timers.rs` | A task is delayed until a timer fires |
//! | `own_thread.rs` | A task has a thread to itself, as in the shims |

mod awaits;
mod own_thread;
mod polls;
mod reach;
mod sections;
mod state;
mod terms;
mod timers;
mod wakes;

pub use self::polls::Gate;
pub use self::sections::Section;
pub(super) use self::state::Tasks;
pub use self::terms::{Code, Key, Requeue};
pub use self::wakes::Wake;
