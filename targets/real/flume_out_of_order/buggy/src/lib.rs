#![cfg(test)]
use futures_channel::oneshot;
use futures_executor::LocalPool;
use futures_util::future::join;
use futures_util::task::LocalSpawnExt;

#[test]
fn bug() {
    let mut pool = LocalPool::new();
    let spawner = pool.spawner();
    let (lines, inbox) = flume::unbounded();
    let (greeting, greeted) = oneshot::channel();

    let both = async move { [inbox.recv_async().await, inbox.recv_async().await] };
    let reader = spawner.spawn_local_with_handle(join(both, greeted)).unwrap();
    spawner.spawn_local(async move { greeting.send(()).unwrap() }).unwrap();
    let writer = async move {
        lines.send_async("first").await.unwrap();
        lines.send_async("second").await.unwrap();
    };
    spawner.spawn_local(writer).unwrap();

    assert_eq!(pool.run_until(reader).0, [Ok("first"), Ok("second")]);
}
