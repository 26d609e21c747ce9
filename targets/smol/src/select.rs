//! The branch that `select!`, `race` or `or` takes.

/// Stopping is checked fairly against work, so one run in 512 does nine jobs first.
mod rare_branch {
    use futures::executor::block_on;
    use futures::future::ready;
    use futures::{select, select_biased};
    use smol::future::{or, race};

    fn stop_early<F: Future<Output = bool>>(next_is_a_job: impl Fn() -> F) {
        let mut done = 0;
        while done < 20 && block_on(next_is_a_job()) {
            done += 1;
        }
        assert!(done < 9);
    }

    #[test]
    fn panic_select() {
        stop_early(|| async {
            select! { stop = ready(false) => stop, job = ready(true) => job }
        });
    }

    #[test]
    fn clean_select_biased() {
        stop_early(|| async {
            select_biased! { stop = ready(false) => stop, job = ready(true) => job }
        });
    }

    #[test]
    fn panic_race() {
        stop_early(|| race(ready(false), ready(true)));
    }

    #[test]
    fn clean_or() {
        stop_early(|| or(ready(false), ready(true)));
    }
}

/// `select!` drops a future that has taken a message and waits for the lock of the log.
mod dropped_message {
    use crate::executors::Run;
    use futures::{FutureExt, select};
    use smol::channel::unbounded;
    use smol::lock::Mutex;

    fn pump(run: Run, logs_in_branch: bool) {
        let ((messages, inbox), (reload, reloads)) = (unbounded(), unbounded());
        let _reload = reload.clone();
        let pump = async move {
            let log = Mutex::new(Vec::new());
            loop {
                let next = async {
                    let message = inbox.recv().await.ok()?;
                    if logs_in_branch {
                        log.lock().await.push(message);
                    }
                    Some(message)
                };
                let message = select! {
                    message = next.fuse() => message,
                    _ = reloads.recv().fuse() => continue,
                };
                match message {
                    Some(_) if logs_in_branch => {}
                    Some(message) => log.lock().await.push(message),
                    None => break,
                }
            }
            assert_eq!(log.into_inner(), [1]);
        };
        let sender = async move { _ = messages.send(1).await };
        run(tasks![pump, sender, async move { _ = reload.send(()).await }]);
    }

    on_each_executor!(pump, panic: true, clean: false);
}

/// A delay of 6 ms makes the client give up on a charge that is still made.
mod timeout_races_reply {
    use crate::executors::Run;
    use futures::channel::oneshot;
    use smol::Timer;
    use smol::future::or;
    use std::time::Duration;

    fn charge_within(run: Run, millis: u64) {
        let (reply, answer) = oneshot::channel();
        let server = async move {
            Timer::after(Duration::from_millis(2)).await;
            _ = reply.send(());
        };
        let client = async move {
            let timeout = async { (Timer::after(Duration::from_millis(millis)).await, false).1 };
            assert!(or(async { answer.await.is_ok() }, timeout).await);
        };
        run(tasks![server, client]);
    }

    on_each_executor!(charge_within, panic: 8, clean: 5000);
}

/// One branch of a join is suspended between its check and its act, and the other runs.
mod joined_check_then_act {
    use futures::executor::block_on;
    use futures::future::join_all;
    use futures::lock::Mutex;
    use futures::{join, try_join};
    use smol::future::zip;

    async fn buy(stock: &Mutex<u32>) {
        if *stock.lock().await > 0 {
            let mut left = stock.lock().await;
            *left = left.checked_sub(1).expect("sold twice");
        }
    }

    #[test]
    fn panic_join() {
        let stock = Mutex::new(1);
        block_on(async { join!(buy(&stock), buy(&stock)) });
    }

    #[test]
    fn panic_join_all() {
        let stock = Mutex::new(1);
        block_on(join_all([buy(&stock), buy(&stock)]));
    }

    #[test]
    fn panic_zip() {
        let stock = Mutex::new(1);
        block_on(zip(buy(&stock), buy(&stock)));
    }

    #[test]
    fn clean() {
        let stock = Mutex::new(1_u32);
        let buy = || async {
            let mut left = stock.lock().await;
            *left = left.checked_sub(1).ok_or("sold out")?;
            Ok(())
        };
        assert_eq!(block_on(async { try_join!(buy(), buy()) }), Err("sold out"));
    }
}
