//! Tasks that count on being polled in the order in which they were spawned.

/// An `Event` wakes only those who listen already, so the waiter hangs if it starts second.
mod lost_notify {
    use crate::executors::Run;
    use event_listener::Event;
    use std::sync::Arc;

    fn wait_for_event(run: Run, listens_early: bool) {
        let event = Arc::new(Event::new());
        let (other, early) = (event.clone(), listens_early.then(|| event.listen()));
        let waiter = async move { early.unwrap_or_else(|| other.listen()).await };
        run(tasks![waiter, async move { _ = event.notify(1) }]);
    }

    on_each_executor!(wait_for_event, deadlock: false, clean: true);
}

/// The second task counts on the first having run.
mod use_before_set_up {
    use crate::executors::Run;
    use smol::lock::OnceCell;
    use std::sync::Arc;

    fn set_up_and_use(run: Run, waits: bool) {
        let port = Arc::new(OnceCell::new());
        let other = port.clone();
        let client = async move {
            if waits {
                port.wait().await;
            }
            assert_eq!(port.get(), Some(&80));
        };
        run(tasks![async move { _ = other.set(80).await }, client]);
    }

    on_each_executor!(set_up_and_use, panic: false, clean: true);
}

/// The audit panics if the logout comes first, and it has been detached.
mod unjoined_panic {
    use smol::lock::Mutex;
    use smol::{LocalExecutor, Timer, block_on};
    use std::time::Duration;

    fn log_out_during(audit: fn(Option<&mut u32>)) {
        let session = Mutex::new(Some(0));
        let executor = LocalExecutor::new();
        block_on(executor.run(async {
            executor.spawn(async { audit(session.lock().await.as_mut()) }).detach();
            executor.spawn(async { session.lock().await.take() }).await;
            Timer::after(Duration::from_millis(50)).await;
        }));
    }

    #[test]
    fn panic() {
        log_out_during(|audits| *audits.unwrap() += 1);
    }

    #[test]
    fn clean() {
        log_out_during(|audits| *audits.unwrap_or(&mut 0) += 1);
    }
}

/// On two threads, both tasks load the count before either stores it.
mod lost_update {
    use crate::executors::Run;
    use std::sync::Arc;
    use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

    fn count_to_two(run: Run, increment: fn(&AtomicU32)) {
        let count = Arc::new(AtomicU32::new(0));
        let add = |count: Arc<AtomicU32>| async move { increment(&count) };
        run(tasks![add(count.clone()), add(count.clone())]);
        assert_eq!(count.load(SeqCst), 2);
    }

    on_each_executor!(
        [two_threads] count_to_two,
        panic,
        |count| count.store(count.load(SeqCst) + 1, SeqCst),
        |count| _ = count.fetch_add(1, SeqCst)
    );
}
