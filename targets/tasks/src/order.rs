//! Tasks that count on being polled in the order in which they were spawned.

/// `notify_waiters` leaves no permit, so the waiter hangs if it starts second.
mod lost_notify {
    use std::sync::Arc;
    use tokio::spawn;
    use tokio::sync::Notify;

    async fn wait_for(signal: fn(&Notify)) {
        let notify = Arc::new(Notify::new());
        let other = notify.clone();
        let waiter = spawn(async move { other.notified().await });
        spawn(async move { signal(&notify) });
        waiter.await.unwrap();
    }

    #[tokio::test]
    async fn deadlock() {
        wait_for(Notify::notify_waiters).await;
    }

    #[tokio::test]
    async fn clean() {
        wait_for(Notify::notify_one).await;
    }
}

/// The second task counts on the first having run.
mod use_before_set_up {
    use std::sync::Arc;
    use tokio::spawn;
    use tokio::sync::Mutex;

    #[tokio::test]
    async fn panic() {
        let port = Arc::new(Mutex::new(None));
        let other = port.clone();
        spawn(async move { *other.lock().await = Some(80) });
        assert_eq!(spawn(async move { *port.lock().await }).await.unwrap(), Some(80));
    }

    #[tokio::test]
    async fn clean() {
        let port = Arc::new(Mutex::new(None));
        let other = port.clone();
        spawn(async move { *other.lock().await = Some(80) }).await.unwrap();
        assert_eq!(spawn(async move { *port.lock().await }).await.unwrap(), Some(80));
    }
}

/// The audit panics if the logout comes first, and nobody joins it.
mod unjoined_panic {
    use std::collections::HashMap;
    use std::sync::Arc;
    use std::time::Duration;
    use tokio::spawn;
    use tokio::sync::Mutex;
    use tokio::time::sleep;

    async fn log_out_during(audit: fn(Option<&mut u32>)) {
        let sessions = Arc::new(Mutex::new(HashMap::from([(1, 0)])));
        let other = sessions.clone();
        spawn(async move { audit(other.lock().await.get_mut(&1)) });
        spawn(async move { sessions.lock().await.remove(&1) }).await.unwrap();
        sleep(Duration::from_millis(50)).await;
    }

    #[tokio::test]
    async fn panic() {
        log_out_during(|audits| *audits.unwrap() += 1).await;
    }

    #[tokio::test]
    async fn clean() {
        log_out_during(|audits| *audits.unwrap_or(&mut 0) += 1).await;
    }
}

/// A `JoinSet` gives results as their tasks end.
#[cfg(feature = "recent")]
mod results_out_of_order {
    use tokio::task::JoinSet;

    async fn results() -> Vec<u32> {
        let (mut set, mut results) = (JoinSet::new(), Vec::new());
        for index in 0..3 {
            set.spawn(async move { index });
        }
        while let Some(result) = set.join_next().await {
            results.push(result.unwrap());
        }
        results
    }

    #[tokio::test]
    async fn panic() {
        assert_eq!(results().await, [0, 1, 2]);
    }

    #[tokio::test]
    async fn clean() {
        let mut results = results().await;
        results.sort();
        assert_eq!(results, [0, 1, 2]);
    }
}

/// A task of a `LocalSet` counts on running before one that the runtime polls.
mod local_before_spawned {
    use std::sync::Arc;
    use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
    use tokio::spawn;
    use tokio::task::{LocalSet, spawn_local};

    async fn set_up_and_use(waits: bool) {
        let is_set_up = Arc::new(AtomicBool::new(false));
        let other = is_set_up.clone();
        let tasks = async {
            let set_up = spawn_local(async move { other.store(true, SeqCst) });
            if waits {
                set_up.await.unwrap();
            }
            spawn(async move { is_set_up.load(SeqCst) }).await.unwrap()
        };
        assert!(LocalSet::new().run_until(tasks).await);
    }

    #[tokio::test]
    async fn panic() {
        set_up_and_use(false).await;
    }

    #[tokio::test]
    async fn clean() {
        set_up_and_use(true).await;
    }
}
