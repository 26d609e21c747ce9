//! Correct programs that lean on what tokio does, whether or not it promises to.

use std::cell::RefCell;
use std::pin::pin;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;
use tokio::spawn;
use tokio::sync::{Barrier, Mutex, OnceCell, Semaphore, mpsc, oneshot};
use tokio::task::{LocalSet, spawn_blocking, spawn_local, unconstrained, yield_now};
use tokio::time::{Instant, advance, interval, sleep, timeout};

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

#[tokio::test]
async fn clean_one_poll_with_another_waker() {
    let lock = Mutex::new(());
    spawn(async {});
    let mut context = std::task::Context::from_waker(std::task::Waker::noop());
    assert!(pin!(lock.lock()).poll(&mut context).is_ready());
}

#[tokio::test]
async fn clean_biased_select_with_a_default() {
    let (values, mut inbox) = mpsc::unbounded_channel();
    spawn(async {});
    values.send(1).unwrap();
    let got = tokio::select! { biased; value = inbox.recv() => value, () = async {} => None };
    assert_eq!(got, Some(1));
}

#[tokio::test]
async fn clean_zero_timeout_of_what_is_ready() {
    let (values, mut inbox) = mpsc::unbounded_channel();
    spawn(async {});
    values.send(1).unwrap();
    assert_eq!(timeout(Duration::ZERO, inbox.recv()).await, Ok(Some(1)));
}

#[tokio::test]
async fn clean_unconstrained_task_is_not_suspended() {
    let count = Arc::new(Mutex::new(0));
    let add = |count: Arc<Mutex<u32>>| async move {
        let seen = *count.lock().await;
        *count.lock().await = seen + 1;
    };
    for task in [(); 2].map(|()| spawn(unconstrained(add(count.clone())))) {
        task.await.unwrap();
    }
    assert_eq!(*count.lock().await, 2);
}

#[tokio::test(start_paused = true)]
async fn clean_advance_fires_a_timer() {
    let fired = Arc::new(AtomicBool::new(false));
    let other = fired.clone();
    spawn(async move {
        sleep(Duration::from_millis(10)).await;
        other.store(true, SeqCst);
    });
    yield_now().await;
    advance(Duration::from_millis(5)).await;
    assert!(!fired.load(SeqCst));
    advance(Duration::from_millis(6)).await;
    yield_now().await;
    assert!(fired.load(SeqCst));
}

#[tokio::test(start_paused = true)]
async fn clean_paused_timeout_is_exact() {
    let start = Instant::now();
    let work = spawn(sleep(Duration::from_millis(2)));
    timeout(Duration::from_millis(3), work).await.unwrap().unwrap();
    assert_eq!(start.elapsed(), Duration::from_millis(2));
}

#[tokio::test]
async fn clean_sleep_lets_every_task_finish() {
    let count = Arc::new(Mutex::new(0));
    for count in [count.clone(), count.clone()] {
        spawn(async move { *count.lock().await += 1 });
    }
    sleep(Duration::from_millis(10)).await;
    assert_eq!(*count.lock().await, 2);
}

#[tokio::test]
async fn clean_yield_lets_a_task_get_through_ready_awaits() {
    let (values, mut inbox) = mpsc::channel(2);
    spawn(async move {
        values.send(1).await.unwrap();
        values.send(2).await.unwrap();
    });
    yield_now().await;
    assert_eq!((inbox.try_recv(), inbox.try_recv()), (Ok(1), Ok(2)));
}

#[tokio::test]
async fn clean_yielding_until_a_flag_is_set() {
    let is_set = Arc::new(AtomicBool::new(false));
    let other = is_set.clone();
    spawn(async move {
        sleep(Duration::from_millis(2)).await;
        other.store(true, SeqCst);
    });
    while !is_set.load(SeqCst) {
        yield_now().await;
    }
}

#[tokio::test]
async fn clean_spawned_task_waits_for_an_await() {
    let ran = Arc::new(AtomicBool::new(false));
    let other = ran.clone();
    let task = spawn(async move { other.store(true, SeqCst) });
    task.abort();
    assert!(task.await.unwrap_err().is_cancelled());
    assert!(!ran.load(SeqCst));
}

#[tokio::test]
async fn clean_lock_is_handed_over_in_order() {
    let order = Arc::new(Mutex::new(Vec::new()));
    let (guard, mut tasks) = (order.lock().await, Vec::new());
    for index in 0..3 {
        let order = order.clone();
        tasks.push(spawn(async move { order.lock().await.push(index) }));
        yield_now().await;
    }
    drop(guard);
    for task in tasks {
        task.await.unwrap();
    }
    assert_eq!(*order.lock().await, [0, 1, 2]);
}

#[tokio::test]
async fn clean_guard_is_dropped_by_another_task() {
    let lock = Arc::new(Mutex::new(0));
    let mut guard = lock.clone().lock_owned().await;
    spawn(async move { *guard += 1 });
    assert_eq!(*lock.lock().await, 1);
}

#[tokio::test]
async fn clean_barrier_and_once_cell() {
    let shared = Arc::new((Barrier::new(3), OnceCell::new(), Semaphore::new(1)));
    let tasks = [0, 1, 2].map(|index| {
        let shared = shared.clone();
        spawn(async move {
            let (barrier, cell, permits) = &*shared;
            let first = *cell.get_or_init(|| async { (permits.acquire().await, index).1 }).await;
            (first, barrier.wait().await.is_leader())
        })
    });
    let mut leaders = 0;
    for task in tasks {
        let (first, is_leader) = task.await.unwrap();
        assert_eq!(Some(&first), shared.1.get());
        leaders += u32::from(is_leader);
    }
    assert_eq!(leaders, 1);
}

#[cfg(feature = "recent")]
#[tokio::test]
async fn clean_dropped_join_set_aborts_its_tasks() {
    let (alive, mut all_gone) = mpsc::channel::<()>(1);
    let mut set = tokio::task::JoinSet::new();
    for alive in [alive.clone(), alive] {
        set.spawn(async move { (std::future::pending::<()>().await, alive) });
    }
    yield_now().await;
    drop(set);
    assert_eq!(all_gone.recv().await, None);
}

#[tokio::test]
async fn clean_a_thousand_tasks() {
    let count = Arc::new(Mutex::new(0));
    let add = |count: Arc<Mutex<u32>>| async move { *count.lock().await += 1 };
    let tasks: Vec<_> = (0..1000).map(|_| spawn(add(count.clone()))).collect();
    for task in tasks {
        task.await.unwrap();
    }
    assert_eq!(*count.lock().await, 1000);
}
