//! A writer queues between a thread's first read lock and its second. The second then waits behind
//! the writer, which waits for the first.

use std::sync::RwLock;

use crate::support::concurrently;

fn read_while_pushing(last: fn(&RwLock<Vec<u32>>) -> u32) {
    let list = RwLock::new(vec![1]);
    concurrently(|| assert!(matches!(last(&list), 1 | 2)), || list.write().unwrap().push(2));
}

#[test]
fn deadlock() {
    read_while_pushing(|list| {
        let items = list.read().unwrap();
        let len = list.read().unwrap().len();
        items[len - 1]
    });
}

#[test]
fn clean() {
    read_while_pushing(|list| {
        let items = list.read().unwrap();
        items[items.len() - 1]
    });
}
