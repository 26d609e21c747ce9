#![cfg(test)]
use std::future::poll_fn;
use std::sync::{Arc, Mutex};
use std::time::Duration;
use tokio_util::time::DelayQueue;

#[tokio::test]
async fn bug() {
    let sessions = Arc::new(Mutex::new(DelayQueue::new()));
    let key = sessions.lock().unwrap().insert("guest", Duration::from_secs(60));
    let other = sessions.clone();
    tokio::spawn(async move { other.lock().unwrap().remove(&key) });
    let reaper = tokio::spawn(poll_fn(move |cx| sessions.lock().unwrap().poll_expired(cx)));
    assert!(reaper.await.unwrap().is_none());
}
