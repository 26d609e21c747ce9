//! The locks of async-lock and of futures.

/// The lock is given up between the check and the act, so both buyers see the last item.
mod check_then_act {
    use crate::executors::Run;
    use smol::lock::Mutex;
    use std::sync::Arc;

    fn sell_one_to_two(run: Run, looks_again: bool) {
        let buy = |stock: Arc<Mutex<i32>>| async move {
            if *stock.lock().await > 0 {
                let mut left = stock.lock_arc().await;
                *left -= i32::from(!looks_again || *left > 0);
            }
        };
        let stock = Arc::new(Mutex::new(1));
        run(tasks![buy(stock.clone()), buy(stock.clone())]);
        assert_eq!(*stock.lock_blocking(), 0);
    }

    on_each_executor!(sell_one_to_two, panic: false, clean: true);
}

/// Each task takes its first lock before either takes its second. One lock is of each crate.
mod lock_order {
    use crate::executors::Run;
    use std::sync::Arc;

    type Locks = (smol::lock::Mutex<()>, futures::lock::Mutex<()>);

    async fn both(locks: Arc<Locks>, is_reversed: bool) {
        if is_reversed {
            let _second = locks.1.lock().await;
            let _first_too = locks.0.lock().await;
        } else {
            let _first = locks.0.lock().await;
            let _second_too = locks.1.lock().await;
        }
    }

    fn lock_from_two_tasks(run: Run, is_reversed: bool) {
        let locks = Arc::<Locks>::default();
        run(tasks![both(locks.clone(), false), both(locks, is_reversed)]);
    }

    on_each_executor!(lock_from_two_tasks, deadlock: true, clean: false);
}

/// A writer queues between the two reads of one task, and no reader may pass it.
mod read_twice {
    use crate::executors::Run;
    use smol::lock::RwLock;
    use std::sync::Arc;

    fn read_beside_a_writer(run: Run, keeps_first: bool) {
        let limit = Arc::new(RwLock::new(1));
        let other = limit.clone();
        let reader = async move {
            let _outer = Some(other.read().await).filter(|_| keeps_first);
            let _inner = other.read().await;
        };
        run(tasks![reader, async move { *limit.write().await = 2 }]);
    }

    on_each_executor!([local] read_beside_a_writer, deadlock, true, false);
}

/// Both tasks miss the cache under a read lock. An upgradable one keeps the second task out.
mod filled_twice {
    use crate::executors::Run;
    use smol::lock::{RwLock, RwLockUpgradableReadGuard, RwLockWriteGuard};
    use std::sync::Arc;

    async fn fill(cache: Arc<RwLock<Vec<u32>>>, upgrades: bool) {
        if upgrades {
            let cache = cache.upgradable_read().await;
            if cache.is_empty() {
                let mut cache = RwLockUpgradableReadGuard::upgrade(cache).await;
                cache.push(7);
                assert_eq!(*RwLockWriteGuard::downgrade(cache), [7]);
            }
        } else if cache.read().await.is_empty() {
            cache.write().await.push(7);
        }
    }

    fn fill_from_two_tasks(run: Run, upgrades: bool) {
        let cache = Arc::new(RwLock::new(Vec::new()));
        run(tasks![fill(cache.clone(), upgrades), fill(cache.clone(), upgrades)]);
        assert_eq!(*cache.read_blocking(), [7]);
    }

    on_each_executor!([local two_threads] fill_from_two_tasks, panic, false, true);
}

/// Each task takes one of the two permits, and waits for the other.
mod permits_one_by_one {
    use crate::executors::Run;
    use smol::lock::Semaphore;
    use std::sync::Arc;

    fn take_two_of(run: Run, permits: usize) {
        let take = |pool: Arc<Semaphore>| async move {
            let _permits = (pool.acquire().await, pool.acquire_arc().await);
        };
        let pool = Arc::new(Semaphore::new(permits));
        run(tasks![take(pool.clone()), take(pool)]);
    }

    on_each_executor!([local] take_two_of, deadlock, 2, 3);
}
