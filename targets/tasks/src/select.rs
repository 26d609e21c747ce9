//! The branch that `select!` takes.

/// Stopping is checked fairly against work, so one run in 512 does nine jobs first.
mod rare_branch {
    use tokio::sync::{mpsc, oneshot};

    /// Twenty jobs and a request to stop, all of them ready.
    fn backlog() -> (mpsc::UnboundedReceiver<u32>, oneshot::Receiver<()>) {
        let (jobs, queue) = mpsc::unbounded_channel();
        let (stop, stopped) = oneshot::channel();
        (0..20).for_each(|job| jobs.send(job).unwrap());
        stop.send(()).unwrap();
        (queue, stopped)
    }

    #[tokio::test]
    async fn panic() {
        let (mut queue, mut stopped) = backlog();
        let mut done = 0;
        loop {
            tokio::select! {
                Some(_) = queue.recv() => done += 1,
                _ = &mut stopped => break,
            }
        }
        assert!(done < 9);
    }

    #[tokio::test]
    async fn clean() {
        let (mut queue, mut stopped) = backlog();
        let mut done = 0;
        loop {
            tokio::select! {
                biased;
                _ = &mut stopped => break,
                Some(_) = queue.recv() => done += 1,
            }
        }
        assert!(done < 9);
    }
}

/// `select!` drops a future that has taken a message and waits for the lock of the log.
mod dropped_message {
    use tokio::spawn;
    use tokio::sync::{Mutex, mpsc};

    #[tokio::test]
    async fn panic() {
        let (messages, mut inbox) = mpsc::unbounded_channel();
        let (reload, mut reloads) = mpsc::unbounded_channel();
        let pump = spawn(async move {
            let log = Mutex::new(Vec::new());
            loop {
                let next = async {
                    let message = inbox.recv().await?;
                    log.lock().await.push(message);
                    Some(())
                };
                tokio::select! {
                    more = next => if more.is_none() { break },
                    Some(()) = reloads.recv() => {}
                }
            }
            log.into_inner()
        });
        spawn(async move { messages.send(1).unwrap() });
        spawn(async move { reload.send(()) });
        assert_eq!(pump.await.unwrap(), [1]);
    }

    #[tokio::test]
    async fn clean() {
        let (messages, mut inbox) = mpsc::unbounded_channel();
        let (reload, mut reloads) = mpsc::unbounded_channel();
        let pump = spawn(async move {
            let log = Mutex::new(Vec::new());
            loop {
                tokio::select! {
                    message = inbox.recv() => match message {
                        Some(message) => log.lock().await.push(message),
                        None => break,
                    },
                    Some(()) = reloads.recv() => {}
                }
            }
            log.into_inner()
        });
        spawn(async move { messages.send(1).unwrap() });
        spawn(async move { reload.send(()) });
        assert_eq!(pump.await.unwrap(), [1]);
    }
}

/// One branch of `join!` is suspended between its two locks, and the other takes them the other way.
mod joined_lock_order {
    use tokio::sync::Mutex;

    async fn both(first: &Mutex<()>, second: &Mutex<()>) {
        let _first = first.lock().await;
        let _second = second.lock().await;
    }

    #[tokio::test]
    async fn deadlock() {
        let (a, b) = (Mutex::new(()), Mutex::new(()));
        tokio::join!(both(&a, &b), both(&b, &a));
    }

    #[tokio::test]
    async fn clean() {
        let (a, b) = (Mutex::new(()), Mutex::new(()));
        tokio::join!(both(&a, &b), both(&a, &b));
    }
}
