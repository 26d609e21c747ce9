//! Tasks that hang or panic in ways that a report could blame on the wrong line.

#![cfg(test)]

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

use tokio::spawn;
use tokio::sync::{Notify, mpsc};
use tokio::task::{LocalSet, spawn_local, yield_now};

/// The reader blocks the only thread if it starts while the writer is suspended.
#[tokio::test]
#[expect(clippy::await_holding_lock, reason = "that is the bug")]
async fn guard_across_await() {
    let count = Arc::new(std::sync::Mutex::new(0));
    let other = count.clone();
    let tasks = async {
        let reader = spawn_local(async move { *other.lock().unwrap() });
        let writer = spawn_local(async move {
            let mut count = count.lock().unwrap();
            yield_now().await;
            *count += 1;
        });
        writer.await.unwrap();
        reader.await.unwrap();
    };
    LocalSet::new().run_until(tasks).await;
}

/// The reply is sent only if the flag is set first. The server waits too, as it should.
#[tokio::test]
async fn idle_bystander() {
    let (_requests, mut queue) = mpsc::channel::<()>(1);
    spawn(async move { queue.recv().await });
    let (reply, mut replies) = mpsc::channel(1);
    let is_ready = Arc::new(AtomicBool::new(false));
    let (flag, sender) = (is_ready.clone(), reply.clone());
    spawn(async move { flag.store(true, SeqCst) });
    spawn(async move {
        if is_ready.load(SeqCst) {
            sender.send(()).await.unwrap();
        }
    });
    replies.recv().await;
}

/// Either waiter can miss its signal, and both are joined at one line.
#[tokio::test]
async fn two_hangs() {
    let (opened, closed) = (Arc::new(Notify::new()), Arc::new(Notify::new()));
    let (open, close) = (opened.clone(), closed.clone());
    let first = spawn(async move { opened.notified().await });
    let second = spawn(async move { closed.notified().await });
    spawn(async move { open.notify_waiters() });
    spawn(async move { close.notify_waiters() });
    let supervisor = spawn(async move {
        for task in [first, second] {
            task.await.unwrap();
        }
    });
    supervisor.await.unwrap();
}

/// The waiter misses its signal in tokio's own order too.
#[tokio::test]
async fn hangs_in_own_order() {
    let signal = Arc::new(Notify::new());
    let other = signal.clone();
    spawn(async move { other.notify_waiters() });
    spawn(async move { signal.notified().await }).await.unwrap();
}

/// No order avoids the panic, so the test must mean it.
#[tokio::test]
async fn always_panics() {
    spawn(async { panic!("on purpose") });
    spawn(async {});
    tokio::time::sleep(Duration::from_millis(50)).await;
}
