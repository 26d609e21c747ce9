#![cfg(test)]
use std::future::poll_fn;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::Arc;
use std::task::Poll;
use std::thread;

#[test]
fn bug() {
    let progress = Arc::new(AtomicU32::new(0));
    let mut worker = None;
    let future = poll_fn(move |cx| {
        if progress.load(Ordering::Acquire) == 2 {
            return Poll::Ready(worker.take());
        }
        worker.get_or_insert_with(|| {
            let (progress, waker) = (progress.clone(), cx.waker().clone());
            thread::spawn(move || {
                for step in 1..=2 {
                    progress.store(step, Ordering::Release);
                    waker.wake_by_ref();
                }
            })
        });
        Poll::Pending
    });
    futures_executor::block_on(future).unwrap().join().unwrap();
}
