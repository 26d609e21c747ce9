//! Six ways to run some tasks until all have finished.

use std::sync::mpsc;
use std::thread;

use futures::StreamExt;
use futures::executor::LocalPool;
use futures::future::BoxFuture;
use futures::stream::FuturesUnordered;
use futures::task::SpawnExt;
use smol::{Executor, LocalExecutor, Task, block_on, channel};

pub type Tasks = Vec<BoxFuture<'static, ()>>;

/// One of the functions below.
pub type Run = fn(Tasks);

/// The given futures as [`Tasks`].
macro_rules! tasks {
    ($($future:expr),* $(,)?) => {
        vec![$(Box::pin($future)),*]
    };
}

/// Makes a module for each executor, with a test `$bug` and a test `clean`. They call `$scenario` with
/// the executor, and with the argument that is given for each.
macro_rules! on_each_executor {
    ($scenario:ident, $bug:ident: $faulty:expr, clean: $fixed:expr $(,)?) => {
        on_each_executor!(
            [global local two_threads local_pool unordered hand_made] $scenario, $bug, $faulty, $fixed
        );
    };
    ([$($executor:ident)*] $scenario:ident, $bug:ident, $faulty:expr, $fixed:expr) => {$(
        mod $executor {
            use super::*;

            #[test]
            fn $bug() {
                $scenario(crate::executors::$executor, $faulty);
            }

            #[test]
            fn clean() {
                $scenario(crate::executors::$executor, $fixed);
            }
        }
    )*};
}

async fn join(tasks: Vec<Task<()>>) {
    for task in tasks {
        task.await;
    }
}

pub fn global(tasks: Tasks) {
    block_on(join(tasks.into_iter().map(smol::spawn).collect()));
}

pub fn local(tasks: Tasks) {
    let executor = LocalExecutor::new();
    block_on(executor.run(join(tasks.into_iter().map(|task| executor.spawn(task)).collect())));
}

pub fn two_threads(tasks: Tasks) {
    let (executor, (running, stopped)) = (Executor::new(), channel::bounded::<()>(1));
    let tasks = tasks.into_iter().map(|task| executor.spawn(task)).collect();
    thread::scope(|scope| {
        let _running = running;
        scope.spawn(|| block_on(executor.run(stopped.recv())));
        block_on(executor.run(join(tasks)));
    });
}

pub fn local_pool(tasks: Tasks) {
    let mut pool = LocalPool::new();
    tasks.into_iter().for_each(|task| pool.spawner().spawn(task).unwrap());
    pool.run();
}

pub fn unordered(tasks: Tasks) {
    futures::executor::block_on(tasks.into_iter().collect::<FuturesUnordered<_>>().count());
}

pub fn hand_made(tasks: Tasks) {
    let (queue, ready) = mpsc::channel();
    let spawn = |future| {
        let queue = queue.clone();
        let (runnable, task) = async_task::spawn(future, move |runnable| _ = queue.send(runnable));
        runnable.schedule();
        task
    };
    let tasks: Vec<_> = tasks.into_iter().map(spawn).collect();
    while !tasks.iter().all(Task::is_finished) {
        ready.recv().unwrap().run();
    }
}
