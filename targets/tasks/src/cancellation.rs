//! Tasks and futures that are dropped at an await, between the two halves of a transfer.

use std::sync::Arc;
use tokio::spawn;
use tokio::sync::Mutex;

type Accounts = Arc<[Mutex<i32>; 2]>;

async fn in_halves(accounts: Accounts) {
    *accounts[0].lock().await -= 10;
    *accounts[1].lock().await += 10;
}

async fn at_once(accounts: Accounts) {
    let (mut from, mut to) = (accounts[0].lock().await, accounts[1].lock().await);
    *from -= 10;
    *to += 10;
}

async fn check_total_after<F: Future>(work: impl FnOnce(Accounts) -> F) {
    let accounts = Arc::new([Mutex::new(10), Mutex::new(0)]);
    work(accounts.clone()).await;
    assert_eq!(*accounts[0].lock().await + *accounts[1].lock().await, 10);
}

async fn abort(transfer: impl Future<Output = ()> + Send + 'static) {
    let transfer = spawn(transfer);
    let supervisor = spawn(async move {
        transfer.abort();
        let _ = transfer.await;
    });
    supervisor.await.unwrap();
}

/// Another task aborts the transfer.
mod abort_halfway {
    use super::*;

    #[tokio::test]
    async fn panic() {
        check_total_after(|accounts| abort(in_halves(accounts))).await;
    }

    #[tokio::test]
    async fn clean() {
        check_total_after(|accounts| abort(at_once(accounts))).await;
    }
}

/// The abort comes from another worker, while the transfer is being polled.
mod abort_on_workers {
    use super::*;

    #[tokio::test(flavor = "multi_thread", worker_threads = 2)]
    async fn panic() {
        check_total_after(|accounts| abort(in_halves(accounts))).await;
    }

    #[tokio::test(flavor = "multi_thread", worker_threads = 2)]
    async fn clean() {
        check_total_after(|accounts| abort(at_once(accounts))).await;
    }
}

/// The transfer is held up at its second lock until its time is over.
mod timeout_halfway {
    use super::*;
    use std::time::Duration;
    use tokio::time::timeout;

    const LIMIT: Duration = Duration::from_millis(5);

    #[tokio::test]
    async fn panic() {
        check_total_after(|accounts| timeout(LIMIT, in_halves(accounts))).await;
    }

    #[tokio::test]
    async fn clean() {
        check_total_after(|accounts| timeout(LIMIT, at_once(accounts))).await;
    }
}
