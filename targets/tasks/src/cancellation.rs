//! Tasks and futures that are dropped at an await.

/// An abort between the two halves of a transfer loses the money.
mod abort_halfway {
    use std::sync::Arc;
    use tokio::spawn;
    use tokio::sync::Mutex;

    type Accounts = Arc<[Mutex<i32>; 2]>;

    async fn abort<F>(transfer: impl FnOnce(Accounts) -> F)
    where
        F: Future<Output = ()> + Send + 'static,
    {
        let accounts = Arc::new([Mutex::new(10), Mutex::new(0)]);
        let transfer = spawn(transfer(accounts.clone()));
        let supervisor = spawn(async move {
            transfer.abort();
            let _ = transfer.await;
        });
        supervisor.await.unwrap();
        assert_eq!(*accounts[0].lock().await + *accounts[1].lock().await, 10);
    }

    async fn in_halves(accounts: Accounts) {
        *accounts[0].lock().await -= 10;
        *accounts[1].lock().await += 10;
    }

    async fn at_once(accounts: Accounts) {
        let (mut from, mut to) = (accounts[0].lock().await, accounts[1].lock().await);
        *from -= 10;
        *to += 10;
    }

    #[tokio::test]
    async fn panic() {
        abort(in_halves).await;
    }

    #[tokio::test]
    async fn clean() {
        abort(at_once).await;
    }
}
