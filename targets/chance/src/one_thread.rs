//! Tasks that cannot overlap, since they have one thread. A test whose name ends in `shared` would be
//! searched further on several.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex};

use tokio::spawn;
use tokio::task::{LocalSet, spawn_local};

async fn increment(count: Arc<AtomicU32>) {
    count.store(count.load(SeqCst) + 1, SeqCst);
}

#[tokio::test]
async fn verified_atomic_shared() {
    let count = Arc::new(AtomicU32::new(0));
    for task in [(); 2].map(|()| spawn(increment(count.clone()))) {
        task.await.unwrap();
    }
    assert_eq!(count.load(SeqCst), 2);
}

#[tokio::test]
async fn verified_blocking_lock_shared() {
    let count = Arc::new(Mutex::new(0));
    let theirs = count.clone();
    let task = spawn(async move { *theirs.lock().unwrap() += 1 });
    *count.lock().unwrap() += 1;
    task.await.unwrap();
}

#[tokio::test]
async fn verified_one_task_after_another() {
    let count = Arc::new(AtomicU32::new(0));
    for done in 1..=2 {
        spawn(increment(count.clone())).await.unwrap();
        assert_eq!(count.load(SeqCst), done);
    }
}

#[tokio::test]
async fn verified_async_lock() {
    let count = Arc::new(tokio::sync::Mutex::new(0));
    for task in [count.clone(), count].map(|count| spawn(async move { *count.lock().await += 1 })) {
        task.await.unwrap();
    }
}

#[tokio::test]
async fn verified_local_set() {
    let count = Arc::new(AtomicU32::new(0));
    let both = async {
        for task in [(); 2].map(|()| spawn_local(increment(count.clone()))) {
            task.await.unwrap();
        }
    };
    LocalSet::new().run_until(both).await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn verified_one_worker() {
    let count = Arc::new(AtomicU32::new(0));
    for task in [(); 2].map(|()| spawn(increment(count.clone()))) {
        task.await.unwrap();
    }
}
