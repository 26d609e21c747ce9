//! The limits of the model. `tests/shims` compares all the rest with the axioms.

use super::*;
use crate::engine::OpKind::{Load, Store as Write, Update};
use crate::engine::Ordering::Relaxed;

const WRITER: ActorId = ActorId(0);
const READER: ActorId = ActorId(1);

fn op(kind: OpKind, address: u64, size: u32) -> Op {
    Op { kind, statement: Default::default(), address, size }
}

fn request(kind: OpKind, latest: u128) -> Request {
    Request { op: op(kind, 16, 8), latest, comparison: None }
}

/// An atomic that was 0, and to which the writer has stored each number up to `count`.
fn counted_to(count: u128) -> Memory {
    let mut memory = Memory::default();
    for value in 1..=count {
        let request = request(Write(Relaxed), value - 1);
        memory.options(WRITER, &request, 0);
        memory.feed(Event::new(WRITER, request.op), Some(value), Stamp::default());
    }
    memory
}

fn stale_values(memory: &mut Memory, latest: u128, now: Nanos) -> Vec<u128> {
    let options = memory.options(READER, &request(Load(Relaxed), latest), now);
    options.places.iter().map(|(stale, _)| stale.value).collect()
}

#[test]
fn stores_become_visible_with_time() {
    assert_eq!(stale_values(&mut counted_to(2), 2, VISIBLE_AFTER - 1), [1, 0]);
    assert_eq!(stale_values(&mut counted_to(2), 2, VISIBLE_AFTER), []);
}

#[test]
fn a_spin_sees_the_store_in_the_end() {
    let (mut memory, load) = (counted_to(1), request(Load(Relaxed), 1));
    for _ in 0..MAX_MISSES {
        assert_eq!(stale_values(&mut memory, 1, 0), [0]);
        memory.feed(Event { missed: 1, ..Event::new(READER, load.op) }, None, Stamp::default());
    }
    let options = memory.options(READER, &load, 0);
    assert!(options.places.is_empty() && options.is_limited);
}

#[test]
fn a_history_that_is_cut_says_so() {
    for (count, is_cut) in [(MAX_STORES as u128 - 1, false), (MAX_STORES as u128, true)] {
        let options = counted_to(count).options(READER, &request(Load(Relaxed), count), 0);
        assert_eq!((options.places.len(), options.is_limited), (MAX_STORES - 1, is_cut));
    }
}

#[test]
fn a_plain_write_ends_the_history() {
    assert_eq!(stale_values(&mut counted_to(2), 7, 0), []);
}

#[test]
fn so_do_reuse_an_access_of_another_size_and_a_trusted_write() {
    for other in [op(OpKind::Reuse, 0, 64), op(Load(Relaxed), 20, 4), op(Update(Relaxed), 16, 8)] {
        let mut memory = counted_to(2);
        memory.feed(Event::new(WRITER, other), None, Stamp::default());
        assert_eq!(stale_values(&mut memory, 2, 0), [], "{other:?}");
    }
    let mut memory = counted_to(2);
    memory.feed(Event::new(WRITER, op(OpKind::Reuse, 24, 64)), None, Stamp::default());
    assert_eq!(stale_values(&mut memory, 2, 0), [1, 0]);
}
