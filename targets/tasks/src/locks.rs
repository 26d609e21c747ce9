//! Async locks.

/// The lock is given up between the check and the act, so both buyers see the last item.
mod check_then_act {
    use std::sync::Arc;
    use tokio::spawn;
    use tokio::sync::Mutex;
    use tokio::task::yield_now;

    async fn sell_one_to_two<F>(buy: impl Fn(Arc<Mutex<i32>>) -> F)
    where
        F: Future<Output = ()> + Send + 'static,
    {
        let stock = Arc::new(Mutex::new(1));
        for buyer in [spawn(buy(stock.clone())), spawn(buy(stock.clone()))] {
            buyer.await.unwrap();
        }
        assert_eq!(*stock.lock().await, 0);
    }

    #[tokio::test]
    async fn panic() {
        sell_one_to_two(|stock| async move {
            if *stock.lock().await > 0 {
                *stock.lock().await -= 1;
            }
        })
        .await;
    }

    #[tokio::test]
    async fn clean() {
        sell_one_to_two(|stock| async move {
            let mut left = stock.lock().await;
            yield_now().await;
            if *left > 0 {
                *left -= 1;
            }
        })
        .await;
    }
}

/// Each task takes its first lock before either takes its second.
mod lock_order {
    use std::sync::Arc;
    use tokio::spawn;
    use tokio::sync::Mutex;

    async fn both(first: Arc<Mutex<()>>, second: Arc<Mutex<()>>) {
        let _first = first.lock().await;
        let _second = second.lock().await;
    }

    #[tokio::test]
    async fn deadlock() {
        let (a, b) = (Arc::new(Mutex::new(())), Arc::new(Mutex::new(())));
        for task in [spawn(both(a.clone(), b.clone())), spawn(both(b, a))] {
            task.await.unwrap();
        }
    }

    #[tokio::test]
    async fn clean() {
        let (a, b) = (Arc::new(Mutex::new(())), Arc::new(Mutex::new(())));
        for task in [spawn(both(a.clone(), b.clone())), spawn(both(a, b))] {
            task.await.unwrap();
        }
    }
}

/// A writer queues between the two reads of one task, and tokio's lock lets no reader past it.
mod read_twice {
    use std::sync::Arc;
    use tokio::spawn;
    use tokio::sync::RwLock;

    async fn read_beside_a_writer(keeps_first: bool) {
        let limit = Arc::new(RwLock::new(1));
        let other = limit.clone();
        let reader = spawn(async move {
            let _first = Some(other.read().await).filter(|_| keeps_first);
            *other.read().await
        });
        spawn(async move { *limit.write().await = 2 }).await.unwrap();
        reader.await.unwrap();
    }

    #[tokio::test]
    async fn deadlock() {
        read_beside_a_writer(true).await;
    }

    #[tokio::test]
    async fn clean() {
        read_beside_a_writer(false).await;
    }
}

/// Both tasks miss the cache under the read lock before either takes the write lock.
mod filled_twice {
    use std::sync::Arc;
    use tokio::spawn;
    use tokio::sync::RwLock;

    async fn fill_from_two_tasks(looks_again: bool) {
        let fill = |cache: Arc<RwLock<Vec<u32>>>| async move {
            if cache.read().await.is_empty() {
                let mut cache = cache.write().await;
                if !looks_again || cache.is_empty() {
                    cache.push(7);
                }
            }
        };
        let cache = Arc::new(RwLock::new(Vec::new()));
        for task in [spawn(fill(cache.clone())), spawn(fill(cache.clone()))] {
            task.await.unwrap();
        }
        assert_eq!(*cache.read().await, [7]);
    }

    #[tokio::test]
    async fn panic() {
        fill_from_two_tasks(false).await;
    }

    #[tokio::test]
    async fn clean() {
        fill_from_two_tasks(true).await;
    }
}

/// Each task takes one of the two permits, and waits for the other.
mod permits_one_by_one {
    use std::sync::Arc;
    use tokio::spawn;
    use tokio::sync::Semaphore;

    async fn take_two_permits(batches: &'static [u32]) {
        let take = |pool: Arc<Semaphore>| async move {
            let mut permits = Vec::new();
            for &count in batches {
                permits.push(pool.acquire_many(count).await.unwrap());
            }
        };
        let pool = Arc::new(Semaphore::new(2));
        for task in [spawn(take(pool.clone())), spawn(take(pool))] {
            task.await.unwrap();
        }
    }

    #[tokio::test]
    async fn deadlock() {
        take_two_permits(&[1, 1]).await;
    }

    #[tokio::test]
    async fn clean() {
        take_two_permits(&[2]).await;
    }
}

/// A task is suspended with a blocking lock, and the next task on its thread asks for that lock.
mod blocking_lock_across_await {
    use std::sync::{Arc, Mutex};
    use tokio::sync::mpsc;
    use tokio::task::{LocalSet, spawn_local};

    async fn count_and_report(keeps_lock: bool) {
        let (count, (reports, _inbox)) = (Arc::new(Mutex::new(0)), mpsc::channel(2));
        #[allow(clippy::await_holding_lock, reason = "that is the bug")]
        let add = |count: Arc<Mutex<u32>>, reports: mpsc::Sender<u32>| async move {
            let mut count = count.lock().unwrap();
            *count += 1;
            let (value, _guard) = (*count, keeps_lock.then_some(count));
            reports.send(value).await.unwrap();
        };
        let tasks = async {
            for task in [(); 2].map(|()| spawn_local(add(count.clone(), reports.clone()))) {
                task.await.unwrap();
            }
        };
        LocalSet::new().run_until(tasks).await;
    }

    #[tokio::test]
    async fn deadlock() {
        count_and_report(true).await;
    }

    #[tokio::test]
    async fn clean() {
        count_and_report(false).await;
    }
}
