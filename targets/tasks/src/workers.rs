//! The multi-thread runtime, whose tasks also interleave between two awaits.

/// Both tasks load the count before either stores it.
mod lost_update {
    use std::sync::Arc;
    use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
    use tokio::spawn;

    async fn count_to_two(increment: fn(&AtomicU32)) {
        let count = Arc::new(AtomicU32::new(0));
        let add = |count: Arc<AtomicU32>| async move { increment(&count) };
        for task in [spawn(add(count.clone())), spawn(add(count.clone()))] {
            task.await.unwrap();
        }
        assert_eq!(count.load(SeqCst), 2);
    }

    #[tokio::test(flavor = "multi_thread", worker_threads = 2)]
    async fn panic() {
        count_to_two(|count| count.store(count.load(SeqCst) + 1, SeqCst)).await;
    }

    #[tokio::test(flavor = "multi_thread", worker_threads = 2)]
    async fn clean() {
        count_to_two(|count| _ = count.fetch_add(1, SeqCst)).await;
    }
}

/// A task that panics in every run is meant to, whether or not the test ends before it has unwound.
mod expected_panic {
    #[tokio::test(flavor = "multi_thread", worker_threads = 2)]
    async fn clean() {
        let (sender, receiver) = tokio::sync::oneshot::channel::<()>();
        tokio::spawn(async move {
            let _sender = sender;
            panic!("expected");
        });
        assert!(receiver.await.is_err());
    }
}
