//! The terms in which a front end speaks of tasks and executors.

/// The address by which a front end knows a task or an executor. A task's is its waker's data.
pub type Key = u64;

/// What puts a held task back in its executor's queue: a function of the program's, and its argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct Requeue {
    /// The address of the function.
    pub function: u64,
    /// The task.
    pub task: Key,
}

/// Whose code a thread is running.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Code {
    /// The program's, which is searched.
    Program,
    /// An executor's, which is trusted.
    Executor,
}
