//! Correct programs that lean on what an executor does, whether or not it promises to.

use std::cell::{Cell, RefCell};
use std::future::pending;
use std::time::Duration;

use futures::executor::LocalPool;
use futures::future::Either;
use futures::stream::FuturesUnordered;
use futures::task::SpawnExt;
use futures::{FutureExt, StreamExt, select, select_biased};
use smol::future::{or, poll_once, race_with_seed, ready, yield_now};
use smol::lock::Mutex;
use smol::{LocalExecutor, Timer, block_on, channel, unblock};

use crate::executors::hand_made;

/// Runs `test` while another task is ready.
fn beside_a_task(test: impl Future) {
    let executor = LocalExecutor::new();
    block_on(executor.run(async {
        executor.spawn(async {}).detach();
        test.await
    }));
}

#[test]
fn clean_yield_lets_a_spawned_task_run() {
    let ran = Cell::new(false);
    let executor = LocalExecutor::new();
    block_on(executor.run(async {
        executor.spawn(async { ran.set(true) }).detach();
        yield_now().await;
        assert!(ran.get());
    }));
}

#[test]
fn clean_each_tick_polls_one_task() {
    let polled = &RefCell::new(Vec::new());
    let executor = LocalExecutor::new();
    for index in 0..3 {
        executor.spawn(async move { polled.borrow_mut().push(index) }).detach();
    }
    assert!(executor.try_tick());
    assert_eq!(polled.borrow().len(), 1);
    block_on(executor.tick());
    assert_eq!(polled.borrow().len(), 2);
}

#[test]
fn clean_pool_runs_until_all_are_stalled() {
    let (mut pool, (values, inbox)) = (LocalPool::new(), channel::unbounded());
    for values in [values.clone(), values.clone(), values] {
        let task = async move {
            yield_now().await;
            values.send(()).await.unwrap();
        };
        pool.spawner().spawn(task).unwrap();
    }
    assert!(pool.try_run_one());
    assert_eq!(inbox.len(), 1);
    pool.run_until_stalled();
    assert_eq!(inbox.len(), 3);
}

#[test]
fn clean_one_poll_finds_the_future_that_is_ready() {
    let ready_if_odd = |index| async move { if index % 2 == 1 { index } else { pending().await } };
    let mut futures: FuturesUnordered<_> = (0..3).map(ready_if_odd).collect();
    assert_eq!(futures.next().now_or_never(), Some(Some(1)));
}

#[test]
fn clean_one_poll_takes_a_free_lock() {
    beside_a_task(async {
        let lock = Mutex::new(());
        assert!(poll_once(lock.lock()).await.is_some());
        assert!(lock.lock().now_or_never().is_some());
        assert!(futures::poll!(Box::pin(lock.lock())).is_ready());
        assert!(select! { _guard = lock.lock().fuse() => true, default => false });
    });
}

#[test]
fn clean_or_prefers_a_message() {
    beside_a_task(async {
        let (values, inbox) = channel::unbounded();
        values.send(1).await.unwrap();
        assert_eq!(or(inbox.recv(), ready(Ok(0))).await, Ok(1));
    });
}

#[test]
fn clean_biased_selects_prefer_a_free_lock() {
    beside_a_task(async {
        let lock = Mutex::new(());
        assert!(or(lock.lock().map(|_| true), ready(false)).await);
        assert!(
            select_biased! { _guard = lock.lock().fuse() => true, () = ready(()).fuse() => false }
        );
        let first = futures::future::select(Box::pin(lock.lock()), ready(())).await;
        assert!(matches!(first, Either::Left(_)));
    });
}

#[test]
fn clean_seeded_race_has_one_winner() {
    let winner = || block_on(race_with_seed(ready(1), ready(2), 7));
    assert_eq!(winner(), winner());
}

#[test]
fn clean_timer_and_blocking_closure() {
    let timed = smol::spawn(async { (Timer::after(Duration::from_millis(2)).await, 1).1 });
    assert_eq!(block_on(async { unblock(|| 2).await + timed.await }), 3);
}

#[test]
fn clean_tasks_left_over() {
    smol::spawn(pending::<()>()).detach();
    smol::spawn(Timer::interval(Duration::from_secs(1)).count()).detach();
    assert_eq!(block_on(smol::spawn(async { 7 })), 7);
}

#[test]
fn clean_two_hand_made_executors() {
    let (values, inbox) = channel::bounded(1);
    let send = |values: channel::Sender<u32>| async move { values.send(1).await.unwrap() };
    let receive = |inbox: channel::Receiver<u32>| async move { _ = inbox.recv().await.unwrap() };
    std::thread::scope(|scope| {
        scope.spawn(|| hand_made(tasks![send(values.clone()), send(values.clone())]));
        hand_made(tasks![receive(inbox.clone()), receive(inbox.clone())]);
    });
}

#[test]
fn clean_a_thousand_futures() {
    let futures: FuturesUnordered<_> = (0..1000).map(|_| yield_now()).collect();
    assert_eq!(block_on(futures.count()), 1000);
}
