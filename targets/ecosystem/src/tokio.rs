//! Tasks on a multi-threaded runtime.

/// Two tasks wake from a short sleep, add to a total and report through a channel.
mod tasks {
    use std::sync::Arc;
    use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
    use std::time::Duration;

    use tokio::sync::mpsc;
    use tokio::time;

    use crate::{Add, atomic_add, racy_add};

    pub async fn add_after(delay: Duration, add: Add) {
        let total = Arc::new(AtomicU64::new(0));
        let (report, mut finished) = mpsc::channel(1);
        let start = time::Instant::now();
        for amount in [1, 2] {
            let (total, report) = (total.clone(), report.clone());
            tokio::spawn(async move {
                time::sleep_until(start + delay).await;
                add(&total, amount);
                report.send(()).await.unwrap();
            });
        }
        for _ in 0..2 {
            let patience = delay + Duration::from_secs(60);
            assert_eq!(time::timeout(patience, finished.recv()).await, Ok(Some(())));
        }
        assert!(start.elapsed() >= delay);
        assert_eq!(total.load(SeqCst), 3, "an update was lost");
    }

    #[tokio::test(flavor = "multi_thread", worker_threads = 2)]
    async fn clean() {
        add_after(Duration::from_millis(5), atomic_add).await;
    }

    #[tokio::test(flavor = "multi_thread", worker_threads = 2)]
    async fn panic_lost_update() {
        add_after(Duration::from_millis(5), racy_add).await;
    }
}

/// Timers that take an hour on a real clock.
mod long_timers {
    use std::time::Duration;

    use tokio::sync::oneshot;
    use tokio::time;

    use super::tasks::add_after;
    use crate::{atomic_add, racy_add};

    const HOUR: Duration = Duration::from_secs(3600);

    #[tokio::test(flavor = "multi_thread", worker_threads = 2)]
    async fn clean() {
        add_after(HOUR, atomic_add).await;
    }

    #[tokio::test(flavor = "multi_thread", worker_threads = 2)]
    async fn panic_lost_update() {
        add_after(HOUR, racy_add).await;
    }

    #[tokio::test(flavor = "multi_thread", worker_threads = 2)]
    async fn clean_timeout_fires() {
        let (_silent, reply) = oneshot::channel::<u32>();
        let start = time::Instant::now();
        assert!(tokio::spawn(time::timeout(HOUR, reply)).await.unwrap().is_err());
        assert!(start.elapsed() >= HOUR);
    }
}

/// Tasks hold an async lock across an await, and one hands its work to the blocking pool.
mod async_mutex {
    use std::sync::Arc;

    use tokio::sync::Mutex;
    use tokio::task;

    #[tokio::test(flavor = "multi_thread", worker_threads = 2)]
    async fn clean() {
        let counter = Arc::new(Mutex::new(0));
        let (for_task, for_thread) = (counter.clone(), counter.clone());
        let task = tokio::spawn(async move {
            let mut counter = for_task.lock().await;
            let seen = *counter;
            task::yield_now().await;
            *counter = seen + 1;
        });
        let thread = task::spawn_blocking(move || *for_thread.blocking_lock() += 1);
        tokio::try_join!(task, thread).unwrap();
        assert_eq!(*counter.lock().await, 2);
    }
}
