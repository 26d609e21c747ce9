//! Runtimes that a test builds, enters and leaves by itself.

use std::sync::Arc;
use std::thread;
use tokio::runtime::{Builder, Handle, Runtime};
use tokio::spawn;
use tokio::sync::{Mutex, mpsc, oneshot};
use tokio::task::{block_in_place, spawn_blocking, yield_now};

fn current_thread() -> Runtime {
    Builder::new_current_thread().enable_time().build().unwrap()
}

fn workers(count: usize) -> Runtime {
    Builder::new_multi_thread().worker_threads(count).enable_time().build().unwrap()
}

async fn racy_add(count: Arc<Mutex<u32>>) {
    let seen = *count.lock().await;
    *count.lock().await = seen + 1;
}

async fn add(count: Arc<Mutex<u32>>) {
    *count.lock().await += 1;
}

/// Two threads, each in a `Handle::block_on`, both read the count before either writes it.
mod block_on_from_threads {
    use super::*;

    fn count_to_two<F: Future>(add: fn(Arc<Mutex<u32>>) -> F) {
        let (runtime, count) = (workers(1), Arc::new(Mutex::new(0)));
        thread::scope(|scope| {
            for _ in 0..2 {
                scope.spawn(|| _ = runtime.handle().block_on(add(count.clone())));
            }
        });
        assert_eq!(*count.blocking_lock(), 2);
    }

    #[test]
    fn panic() {
        count_to_two(racy_add);
    }

    #[test]
    fn clean() {
        count_to_two(add);
    }
}

/// A task that is spawned in one `block_on` races with the future of the next.
mod successive_block_ons {
    use super::*;

    fn count_to_two<F: Future<Output = ()> + Send + 'static>(add: fn(Arc<Mutex<u32>>) -> F) {
        let (runtime, count) = (current_thread(), Arc::new(Mutex::new(0)));
        let [task] = runtime.block_on(async { [spawn(add(count.clone()))] });
        runtime.block_on(add(count.clone()));
        runtime.block_on(task).unwrap();
        assert_eq!(*count.blocking_lock(), 2);
    }

    #[test]
    fn panic() {
        count_to_two(racy_add);
    }

    #[test]
    fn clean() {
        count_to_two(add);
    }
}

/// A task that blocks in place races with one that its worker's successor polls.
mod blocking_in_place {
    use super::*;

    fn count_to_two<F: Future<Output = ()> + Send + 'static>(add: fn(Arc<Mutex<u32>>) -> F) {
        let (runtime, count) = (workers(1), Arc::new(Mutex::new(0)));
        let nested = add(count.clone());
        let blocking = async { block_in_place(|| Handle::current().block_on(nested)) };
        for task in [runtime.spawn(blocking), runtime.spawn(add(count.clone()))] {
            runtime.block_on(task).unwrap();
        }
        assert_eq!(*count.blocking_lock(), 2);
    }

    #[test]
    fn panic() {
        count_to_two(racy_add);
    }

    #[test]
    fn clean() {
        count_to_two(add);
    }
}

#[test]
fn clean_block_in_place_waits_for_a_task_of_its_worker() {
    let runtime = workers(1);
    let task = runtime.spawn(async {
        let (reply, answer) = oneshot::channel();
        spawn(async { reply.send(7) });
        let value = block_in_place(|| answer.blocking_recv());
        yield_now().await;
        value
    });
    assert_eq!(runtime.block_on(task).unwrap(), Ok(7));
}

#[test]
fn clean_two_threads_share_a_current_thread_runtime() {
    let (runtime, count) = (current_thread(), Arc::new(Mutex::new(0)));
    thread::scope(|scope| {
        for _ in 0..2 {
            scope.spawn(|| runtime.block_on(async { spawn(add(count.clone())).await.unwrap() }));
        }
    });
    assert_eq!(*count.blocking_lock(), 2);
}

#[test]
fn clean_two_runtimes_share_a_channel() {
    let (values, mut inbox) = mpsc::channel(1);
    let (producer, consumer) = (workers(1), current_thread());
    for (values, value) in [(values.clone(), 1), (values, 2)] {
        producer.spawn(async move { values.send(value).await });
    }
    let sum =
        consumer.spawn(async move { inbox.recv().await.unwrap() + inbox.recv().await.unwrap() });
    assert_eq!(consumer.block_on(sum).unwrap(), 3);
}

#[tokio::test]
async fn clean_runtime_inside_a_blocking_task() {
    let count = Arc::new(Mutex::new(0));
    let other = count.clone();
    let inner = spawn_blocking(|| current_thread().block_on(async { spawn(add(other)).await }));
    spawn(add(count.clone())).await.unwrap();
    inner.await.unwrap().unwrap();
    assert_eq!(*count.lock().await, 2);
}

#[test]
fn clean_shutdown_drops_every_task() {
    let (runtime, count) = (workers(2), Arc::new(Mutex::new(0)));
    for count in [count.clone(), count.clone(), count.clone()] {
        runtime.spawn(async move {
            loop {
                add(count.clone()).await;
                yield_now().await;
            }
        });
    }
    drop(runtime);
    assert_eq!(Arc::strong_count(&count), 1);
}
