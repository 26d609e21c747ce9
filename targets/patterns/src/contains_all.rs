//! The JDK 1.4.2 bug of section 5.3 of the RaceFuzzer paper, in safe Rust.
//!
//! `a.contains_all(b)` locks `a`, but walks `b` without holding its lock from one step to the next.
//! A `clear` of `b` between two steps trips the iterator's check for modifications.

use std::iter;
use std::sync::Mutex;

use crate::support::concurrently;

struct SynchronizedList(Mutex<List>);

struct List {
    items: Vec<u32>,
    modifications: u32,
}

impl SynchronizedList {
    fn new(items: &[u32]) -> Self {
        Self(Mutex::new(List { items: items.to_vec(), modifications: 0 }))
    }

    fn clear(&self) {
        let mut list = self.0.lock().unwrap();
        list.items.clear();
        list.modifications += 1;
    }

    fn iter(&self) -> impl Iterator<Item = u32> {
        let expected = self.0.lock().unwrap().modifications;
        let mut cursor = 0;
        iter::from_fn(move || {
            let list = self.0.lock().unwrap();
            assert_eq!(list.modifications, expected, "concurrent modification");
            let item = *list.items.get(cursor)?;
            cursor += 1;
            Some(item)
        })
    }

    fn snapshot(&self) -> Vec<u32> {
        self.0.lock().unwrap().items.clone()
    }

    fn contains_all(&self, wanted: impl IntoIterator<Item = u32>) -> bool {
        let list = self.0.lock().unwrap();
        wanted.into_iter().all(|item| list.items.contains(&item))
    }
}

fn run(contains_all: fn(&SynchronizedList, &SynchronizedList) -> bool) {
    let (a, b) = (SynchronizedList::new(&[1, 2, 3]), SynchronizedList::new(&[2, 3]));
    concurrently(|| assert!(contains_all(&a, &b)), || b.clear());
}

#[test]
fn panic() {
    run(|a, b| a.contains_all(b.iter()));
}

#[test]
fn clean() {
    run(|a, b| a.contains_all(b.snapshot()));
}
