#![cfg(test)]
use futures::Future;
use std::thread;

#[test]
fn bug() {
    let (sender, receiver) = futures::oneshot();
    let other = thread::spawn(move || sender.complete(7));
    assert_eq!(receiver.wait(), Ok(7));
    other.join().unwrap();
}
