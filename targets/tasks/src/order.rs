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
