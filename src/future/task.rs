//! Tasks: futures that run by themselves, and can be awaited or aborted.

use std::any::Any;
use std::fmt;
use std::panic::Location;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use parking_lot::Mutex;
use racefuzz_core::engine::ActorKind;
use racefuzz_core::run::Key;

use super::signal::Signal;
use super::watched::Watched;
use crate::debug::opaque_debug;
use crate::rt::{self, Payload};
use crate::thread;

/// Starts `future` as a task.
///
/// ```
/// use racefuzz::future::{block_on, spawn};
///
/// racefuzz::check(|| {
///     let task = spawn(std::future::pending::<()>());
///     task.abort();
///     assert!(block_on(task).unwrap_err().is_cancelled());
/// });
/// ```
#[track_caller]
pub fn spawn<F>(future: F) -> JoinHandle<F::Output>
where
    F: Future + Send + 'static,
    F::Output: Send + 'static,
{
    let task = Arc::new(Task {
        signal: Signal::new(Location::caller()),
        stage: Watched::new(Stage::Running(None)),
    });
    let handle = JoinHandle { task: Arc::clone(&task) };
    let thread = thread::Builder::new().spawn_as(ActorKind::Task, move || task.run(future));
    thread.expect("failed to spawn thread");
    handle
}

struct Task<T> {
    signal: Arc<Signal>,
    stage: Watched<Stage<T>>,
}

enum Stage<T> {
    /// With the waker of whoever awaits the end.
    Running(Option<Waker>),
    Finished(Result<T, JoinError>),
    Joined,
}

impl<T> Task<T> {
    /// What a run knows the task's result by.
    fn key(&self) -> Key {
        std::ptr::from_ref(self).addr() as Key
    }

    fn run(&self, future: impl Future<Output = T>) {
        let at = self.signal.at;
        // The future is dropped in here, and so before anyone learns that the task has ended.
        let result = rt::catch(|| {
            let mut future = pin!(future);
            self.signal.drive(std::future::poll_fn(|context| {
                if self.signal.is_aborted.read(at, |&is_aborted| is_aborted) {
                    return Poll::Ready(Err(JoinError(Cause::Cancelled)));
                }
                future.as_mut().poll(context).map(Ok)
            }))
        });
        if let (Err(_), Some(run)) = (&result, rt::current()) {
            run.fail_task(self.key());
        }
        let result = result.unwrap_or_else(|payload| Err(JoinError(Cause::Panic(payload.into()))));
        let before =
            self.stage.update(at, |stage| std::mem::replace(stage, Stage::Finished(result)));
        if let Stage::Running(Some(waker)) = before {
            waker.wake();
        }
    }
}

/// A task's result, as a future. Dropping it lets the task run on.
pub struct JoinHandle<T> {
    task: Arc<Task<T>>,
}

impl<T> JoinHandle<T> {
    /// Cancels the task: in place of its next poll, its future is dropped. In a run that can also
    /// happen where it awaits a handle that is ready. A task that gets to its end first keeps its result.
    #[track_caller]
    pub fn abort(&self) {
        self.task.signal.is_aborted.update(Location::caller(), |is_aborted| *is_aborted = true);
        self.task.signal.parker.unpark(Location::caller());
    }

    /// Whether the task has ended, in whichever way.
    #[track_caller]
    pub fn is_finished(&self) -> bool {
        self.task.stage.read(Location::caller(), |stage| !matches!(stage, Stage::Running(_)))
    }
}

impl<T> Future for JoinHandle<T> {
    type Output = Result<T, JoinError>;

    #[track_caller]
    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        let run = rt::current();
        if let Some(run) = run
            && let Some(awaiter) = Signal::of(run, context.waker())
        {
            awaiter.note_await(run, Location::caller());
            if awaiter.is_aborted.read(awaiter.at, |&it| it) && run.is_cancelled_at_await() {
                context.waker().wake_by_ref();
                return Poll::Pending;
            }
        }
        let mut waker = Some(context.waker().clone());
        let before = self.task.stage.update(self.task.signal.at, |stage| {
            let is_running = matches!(stage, Stage::Running(_));
            let next = if is_running { Stage::Running(waker.take()) } else { Stage::Joined };
            std::mem::replace(stage, next)
        });
        match before {
            Stage::Running(_) => Poll::Pending,
            Stage::Finished(result) => {
                if let Some(run) = run {
                    run.join_task(self.task.key());
                }
                Poll::Ready(result)
            }
            Stage::Joined => panic!("a task's handle was polled after it had given its result"),
        }
    }
}

opaque_debug!([T] JoinHandle<T>);

/// Why a task has no result.
pub struct JoinError(Cause);

enum Cause {
    Cancelled,
    /// The lock makes the error `Sync`, as `Box<dyn Error + Send + Sync>` needs.
    Panic(Mutex<Payload>),
}

impl JoinError {
    /// Whether it was aborted.
    pub fn is_cancelled(&self) -> bool {
        matches!(self.0, Cause::Cancelled)
    }

    /// Whether it panicked.
    pub fn is_panic(&self) -> bool {
        matches!(self.0, Cause::Panic(_))
    }

    /// The payload of its panic.
    ///
    /// # Panics
    ///
    /// If it was aborted instead.
    #[track_caller]
    pub fn into_panic(self) -> Box<dyn Any + Send> {
        self.try_into_panic().expect("the task did not panic")
    }

    /// The payload of its panic, or this error again if it was aborted.
    pub fn try_into_panic(self) -> Result<Box<dyn Any + Send>, Self> {
        match self.0 {
            Cause::Panic(payload) => Ok(payload.into_inner()),
            Cause::Cancelled => Err(self),
        }
    }
}

impl fmt::Display for JoinError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.is_panic() { "the task panicked" } else { "the task was cancelled" })
    }
}

impl fmt::Debug for JoinError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.is_panic() { "JoinError::Panic(..)" } else { "JoinError::Cancelled" })
    }
}

impl std::error::Error for JoinError {}
