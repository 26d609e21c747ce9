//! Tasks and futures that are dropped at an await, between the two halves of a transfer.

use smol::lock::Mutex;
use std::sync::Arc;

type Accounts = Arc<[Mutex<i32>; 2]>;

async fn transfer(accounts: Accounts, is_atomic: bool) {
    let mut from = accounts[0].lock().await;
    if is_atomic {
        *accounts[1].lock().await += 10;
        *from -= 10;
    } else {
        *from -= 10;
        *accounts[1].lock().await += 10;
    }
}

fn check_total_after(work: impl FnOnce(Accounts)) {
    let accounts = Arc::new([Mutex::new(10), Mutex::new(0)]);
    work(accounts.clone());
    assert_eq!(*accounts[0].lock_blocking() + *accounts[1].lock_blocking(), 10);
}

/// Another task aborts the transfer through an `AbortHandle`.
mod abort_halfway {
    use super::*;
    use crate::executors::Run;
    use futures::future::abortable;

    fn abort(run: Run, is_atomic: bool) {
        check_total_after(|accounts| {
            let (transfer, handle) = abortable(transfer(accounts, is_atomic));
            run(tasks![async { _ = transfer.await }, async move { handle.abort() }]);
        });
    }

    on_each_executor!(abort, panic: false, clean: true);
}

/// Another task cancels the transfer's own.
mod cancel_halfway {
    use super::*;
    use smol::{LocalExecutor, block_on};

    fn cancel(is_atomic: bool) {
        check_total_after(|accounts| {
            let executor = LocalExecutor::new();
            let transfer = executor.spawn(transfer(accounts, is_atomic));
            block_on(executor.run(executor.spawn(transfer.cancel())));
        });
    }

    #[test]
    fn panic() {
        cancel(false);
    }

    #[test]
    fn clean() {
        cancel(true);
    }
}
