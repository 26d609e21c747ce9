//! Two threads count words into one map.

use std::thread;

use dashmap::DashMap;

type Counts = DashMap<&'static str, u32>;

fn count_words(count: fn(&Counts, &'static str)) {
    let counts = &Counts::new();
    thread::scope(|scope| {
        for line in ["to be or", "not to be"] {
            scope.spawn(move || line.split(' ').for_each(|word| count(counts, word)));
        }
    });
    let mut counts: Vec<_> = counts.iter().map(|entry| (*entry.key(), *entry.value())).collect();
    counts.sort_unstable();
    assert_eq!(counts, [("be", 2), ("not", 1), ("or", 1), ("to", 2)], "an update was lost");
}

#[test]
fn clean() {
    count_words(|counts, word| *counts.entry(word).or_default() += 1);
}

#[test]
fn panic_lost_update() {
    count_words(|counts, word| {
        let seen = counts.get(word).map_or(0, |count| *count);
        counts.insert(word, seen + 1);
    });
}
