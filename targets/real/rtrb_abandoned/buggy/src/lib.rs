#![cfg(test)]
use rtrb::RingBuffer;
use std::thread;

#[test]
fn bug() {
    let (mut producer, mut consumer) = RingBuffer::new(2);
    let other = thread::spawn(move || producer.push(7).unwrap());
    if consumer.is_abandoned() {
        assert_eq!(consumer.pop(), Ok(7));
    }
    other.join().unwrap();
}
