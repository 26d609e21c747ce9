//! Several async tasks, on each executor that can be steered and on two that cannot.

use std::hint::black_box;
use std::pin::Pin;
use std::sync::mpsc;
use std::task::{Context, Waker};

use futures_executor::{LocalPool, block_on};
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use futures_util::task::LocalSpawnExt;

use crate::both;

async fn work(id: u32) {
    black_box(id);
}

#[tokio::test]
async fn verified_tokio() {
    for task in [1, 2].map(|id| tokio::spawn(work(id))) {
        task.await.unwrap();
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn verified_tokio_with_a_worker() {
    for task in [1, 2].map(|id| tokio::spawn(work(id))) {
        task.await.unwrap();
    }
}

#[test]
fn verified_async_task() {
    let (queue, ready) = mpsc::channel();
    for id in [1, 2] {
        let queue = queue.clone();
        let (runnable, task) = async_task::spawn(work(id), move |it| queue.send(it).unwrap());
        runnable.schedule();
        task.detach();
    }
    block_on(async { ready.try_iter().for_each(|runnable| _ = runnable.run()) });
}

#[test]
fn verified_local_pool() {
    let mut pool = LocalPool::new();
    (1..=2).for_each(|id| pool.spawner().spawn_local(work(id)).unwrap());
    pool.run();
}

#[tokio::test]
async fn verified_futures_unordered() {
    assert_eq!(FuturesUnordered::from_iter([1, 2].map(work)).count().await, 2);
}

#[test]
fn inconclusive_old_tokio() {
    let mut runtime = old_tokio::runtime::Builder::new().basic_scheduler().build().unwrap();
    for task in [1, 2].map(|id| runtime.spawn(work(id))) {
        runtime.block_on(task).unwrap();
    }
}

#[test]
fn inconclusive_own_executor() {
    poll_two_tasks();
}

#[test]
fn inconclusive_own_executor_on_each_thread() {
    both(poll_two_tasks, poll_two_tasks);
}

fn poll_two_tasks() {
    let tasks = [1, 2].map(|id| Box::pin(work(id)) as Pin<Box<dyn Future<Output = ()>>>);
    for mut task in black_box(tasks) {
        assert!(task.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_ready());
    }
}

#[tokio::test]
async fn verified_one_task_that_awaits_boxed_futures() {
    for id in [1, 2] {
        black_box(Box::pin(work(id)) as Pin<Box<dyn Future<Output = ()>>>).await;
    }
    tokio::join!(work(3), work(4));
}

#[test]
fn verified_one_future_after_another_on_each_thread() {
    let run = || [1, 2].map(|id| block_on(work(id)));
    both(run, run);
}
