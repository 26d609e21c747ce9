#![cfg(test)]
use futures_executor::LocalPool;
use futures_util::future::poll_immediate;
use futures_util::task::LocalSpawnExt;

#[test]
fn bug() {
    let mut pool = LocalPool::new();
    let spawner = pool.spawner();
    let (jobs, queue) = async_channel::unbounded();
    let (other_jobs, other_queue) = (jobs.clone(), queue.clone());

    let idle = spawner.spawn_local_with_handle(async move { other_queue.recv().await }).unwrap();
    let busy = async move {
        let mut next = queue.recv();
        match poll_immediate(&mut next).await {
            Some(job) => [idle.await, job],
            None => [idle.await, next.await],
        }
    };
    let busy = spawner.spawn_local_with_handle(busy).unwrap();
    let producer = async move {
        other_jobs.send("job").await.unwrap();
        other_jobs.send("job").await.unwrap();
    };
    spawner.spawn_local(producer).unwrap();

    assert_eq!(pool.run_until(busy), [Ok("job"); 2]);
    // Closing the channel would wake every receiver, so it stays open until here.
    drop(jobs);
}
