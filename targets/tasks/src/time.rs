//! Timers that race with work.

/// A delay of 6 ms makes the client give up on a charge that is still made.
mod timeout_races_reply {
    use std::time::Duration;
    use tokio::spawn;
    use tokio::sync::oneshot;
    use tokio::time::{sleep, timeout};

    async fn charge_within(limit: Duration) {
        let (reply, answer) = oneshot::channel();
        let server = spawn(async move {
            sleep(Duration::from_millis(2)).await;
            let _ = reply.send(());
            "charged"
        });
        let acknowledged = timeout(limit, answer).await.is_ok();
        assert_eq!((server.await.unwrap(), acknowledged), ("charged", true));
    }

    #[tokio::test]
    async fn panic() {
        charge_within(Duration::from_millis(8)).await;
    }

    #[tokio::test]
    async fn clean() {
        charge_within(Duration::from_secs(5)).await;
    }
}

/// An idle timeout that has been reset races with the reply as a new one does.
mod reset_timer {
    use std::pin::pin;
    use std::time::Duration;
    use tokio::time::{Instant, sleep};

    async fn is_answered_within(limit: Duration) -> bool {
        let mut idle = pin!(sleep(Duration::from_secs(3600)));
        idle.as_mut().reset(Instant::now() + limit);
        tokio::select! {
            () = idle => false,
            reply = tokio::spawn(async {}) => reply.is_ok(),
        }
    }

    #[tokio::test]
    async fn panic() {
        assert!(is_answered_within(Duration::from_millis(2)).await);
    }

    #[tokio::test]
    async fn clean() {
        assert!(is_answered_within(Duration::from_secs(60)).await);
    }
}

/// `timeout` polls its future first, so one that is ready at once wins however short the limit is.
mod ready_at_once {
    use std::time::Duration;
    use tokio::sync::Mutex;
    use tokio::time::timeout;

    #[tokio::test]
    async fn clean() {
        let lock = Mutex::new(());
        tokio::spawn(async {});
        assert!(timeout(Duration::from_millis(1), lock.lock()).await.is_ok());
    }
}

/// The notification comes between the look at the flag and the wait, while a ticker keeps the runtime busy.
mod behind_a_ticker {
    use std::sync::Arc;
    use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
    use std::time::Duration;
    use tokio::sync::Notify;
    use tokio::task::yield_now;
    use tokio::{spawn, time};

    async fn await_readiness(notify: fn(&Notify)) {
        spawn(async {
            loop {
                time::sleep(Duration::from_secs(1)).await;
            }
        });
        let state = Arc::new((AtomicBool::new(false), Notify::new()));
        let theirs = Arc::clone(&state);
        spawn(async move {
            yield_now().await;
            theirs.0.store(true, SeqCst);
            notify(&theirs.1);
        });
        if !state.0.load(SeqCst) {
            yield_now().await;
            state.1.notified().await;
        }
    }

    #[tokio::test]
    async fn hang() {
        await_readiness(Notify::notify_waiters).await;
    }

    #[tokio::test]
    async fn clean() {
        await_readiness(Notify::notify_one).await;
    }
}
