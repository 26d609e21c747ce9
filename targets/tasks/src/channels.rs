//! tokio's channels.

/// A `watch` keeps only its latest value, so a watcher that is late never sees the first state.
mod skipped_state {
    use tokio::spawn;
    use tokio::sync::watch;

    async fn wait_until(is_reached: fn(u32) -> bool) {
        let (stage, mut stages) = watch::channel(0);
        let watcher = spawn(async move {
            while !is_reached(*stages.borrow_and_update()) {
                stages.changed().await.unwrap();
            }
        });
        for next in 1..=2 {
            stage.send_replace(next);
            spawn(async {}).await.unwrap();
        }
        watcher.await.unwrap();
    }

    #[tokio::test]
    async fn deadlock() {
        wait_until(|stage| stage == 1).await;
    }

    #[tokio::test]
    async fn clean() {
        wait_until(|stage| stage >= 1).await;
    }
}

/// The listener subscribes only once it runs, which may be after the announcement.
mod late_subscriber {
    use tokio::spawn;
    use tokio::sync::broadcast;

    #[tokio::test]
    async fn deadlock() {
        let (news, _) = broadcast::channel(1);
        let other = news.clone();
        let listener = spawn(async move { other.subscribe().recv().await });
        spawn(async move { news.send(1) });
        assert_eq!(listener.await.unwrap(), Ok(1));
    }

    #[tokio::test]
    async fn clean() {
        let (news, mut subscription) = broadcast::channel(1);
        let listener = spawn(async move { subscription.recv().await });
        spawn(async move { news.send(1) });
        assert_eq!(listener.await.unwrap(), Ok(1));
    }
}

/// An actor sends to its own mailbox, which a client has just filled.
mod full_mailbox {
    use tokio::spawn;
    use tokio::sync::mpsc;

    async fn serve_with(capacity: usize) {
        let (mailbox, mut inbox) = mpsc::channel(capacity);
        mailbox.send("start").await.unwrap();
        let own = mailbox.clone();
        let actor = spawn(async move {
            inbox.recv().await;
            own.send("continue").await.unwrap();
            inbox.recv().await;
            inbox.recv().await;
        });
        spawn(async move { mailbox.send("request").await });
        actor.await.unwrap();
    }

    #[tokio::test]
    async fn deadlock() {
        serve_with(1).await;
    }

    #[tokio::test]
    async fn clean() {
        serve_with(2).await;
    }
}

/// The first await after a yield is a switch, although the await before the yield was just like it.
mod switch_after_yield {
    use std::sync::Arc;
    use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
    use tokio::sync::mpsc;
    use tokio::task::yield_now;

    async fn is_seen_busy(is_busy_while_sending: bool) -> bool {
        let (sender, _receiver) = mpsc::channel(2);
        let is_busy = Arc::new(AtomicBool::new(false));
        let other = is_busy.clone();
        let writer = tokio::spawn(async move {
            for is_last in [false, true] {
                other.store(is_last && is_busy_while_sending, SeqCst);
                sender.send(()).await.unwrap();
                other.store(false, SeqCst);
                yield_now().await;
            }
        });
        yield_now().await;
        let was_busy = is_busy.load(SeqCst);
        writer.await.unwrap();
        was_busy
    }

    #[tokio::test]
    async fn panic() {
        assert!(!is_seen_busy(true).await);
    }

    #[tokio::test]
    async fn clean() {
        assert!(!is_seen_busy(false).await);
    }
}
