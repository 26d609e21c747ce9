#![cfg(test)]
use deadpool::async_trait;
use deadpool::managed::{Manager, Pool, RecycleResult, Timeouts};
use tokio::runtime::Builder;
use tokio::sync::Mutex;

#[derive(Default)]
struct Server {
    pings: Mutex<u32>,
}

#[async_trait]
impl Manager for Server {
    type Type = ();
    type Error = ();

    async fn create(&self) -> Result<(), ()> {
        Ok(())
    }

    async fn recycle(&self, _: &mut ()) -> RecycleResult<()> {
        *self.pings.lock().await += 1;
        Ok(())
    }
}

#[test]
fn bug() {
    Builder::new_current_thread().build().unwrap().block_on(cancel_a_request());
}

async fn cancel_a_request() {
    let pool: Pool<Server> = Pool::builder(Server::default()).max_size(1).build().unwrap();
    drop(pool.get().await.unwrap());

    let other = pool.clone();
    let request = tokio::spawn(async move { drop(other.get().await) });
    let hang_up = tokio::spawn(async move {
        request.abort();
        let _ = request.await;
    });
    hang_up.await.unwrap();

    let _only = pool.get().await.unwrap();
    let second = pool.timeout_get(&Timeouts::wait_millis(0)).await;
    assert!(second.is_err(), "a pool of one gave out two connections");
}
