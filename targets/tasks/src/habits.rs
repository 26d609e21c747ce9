//! Correct programs that lean on what tokio does, whether or not it promises to.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;
use tokio::spawn;
use tokio::sync::{mpsc, oneshot};
use tokio::task::{LocalSet, spawn_blocking, spawn_local, yield_now};
use tokio::time::{interval, sleep, timeout};

#[tokio::test]
async fn clean_yield_lets_a_spawned_task_run() {
    let ran = Arc::new(AtomicBool::new(false));
    let other = ran.clone();
    spawn(async move { other.store(true, SeqCst) });
    yield_now().await;
    assert!(ran.load(SeqCst));
}

#[tokio::test(start_paused = true)]
async fn clean_paused_time_orders_tasks() {
    let (log, mut entries) = mpsc::unbounded_channel();
    for millis in [2, 1] {
        let log = log.clone();
        spawn(async move {
            sleep(Duration::from_millis(millis)).await;
            log.send(millis).unwrap();
        });
    }
    assert_eq!((entries.recv().await, entries.recv().await), (Some(1), Some(2)));
}

#[tokio::test]
async fn clean_biased_select() {
    let (high, first) = oneshot::channel();
    let (low, second) = oneshot::channel();
    high.send(1).unwrap();
    low.send(2).unwrap();
    let got = tokio::select! { biased; value = first => value, value = second => value };
    assert_eq!(got, Ok(1));
}

#[tokio::test]
async fn clean_tasks_left_over() {
    spawn(std::future::pending::<()>());
    spawn(async {
        let mut heartbeat = interval(Duration::from_secs(1));
        loop {
            heartbeat.tick().await;
        }
    });
    assert_eq!(spawn(async { 7 }).await.unwrap(), 7);
}

#[tokio::test]
async fn clean_generous_timeout() {
    let work = spawn(sleep(Duration::from_millis(2)));
    timeout(Duration::from_secs(5), work).await.unwrap().unwrap();
}

#[tokio::test]
async fn clean_expected_panic_is_joined() {
    assert!(spawn(async { panic!("expected") }).await.unwrap_err().is_panic());
}

#[tokio::test]
async fn clean_local_tasks_share_a_cell() {
    let count = Rc::new(RefCell::new(0));
    let add = |count: Rc<RefCell<u32>>| async move {
        yield_now().await;
        *count.borrow_mut() += 1;
    };
    let tasks = async {
        for task in [spawn_local(add(count.clone())), spawn_local(add(count.clone()))] {
            task.await.unwrap();
        }
    };
    LocalSet::new().run_until(tasks).await;
    assert_eq!(*count.borrow(), 2);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn clean_fan_in_with_a_blocking_sender() {
    let (values, mut inbox) = mpsc::channel(1);
    let other = values.clone();
    spawn(async move { other.send(1).await.unwrap() });
    spawn_blocking(move || values.blocking_send(2).unwrap());
    let mut sum = 0;
    while let Some(value) = inbox.recv().await {
        sum += value;
    }
    assert_eq!(sum, 3);
}
