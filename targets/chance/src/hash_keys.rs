//! The random keys of `std`'s hasher, where they show and where they do not.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hasher, RandomState};
use std::hint::black_box;
use std::sync::Mutex;

use crate::both;

#[test]
fn inconclusive_order_of_a_small_map() {
    let map = HashMap::from([(1, "one"), (2, "two")]);
    black_box(map.keys().next());
}

#[test]
fn inconclusive_order_of_a_large_set() {
    let set: HashSet<u32> = (0..100).collect();
    assert!(!set.into_iter().take(5).eq(0..5));
}

#[test]
fn inconclusive_hash_as_a_random_number() {
    assert_ne!(RandomState::new().build_hasher().finish() % (1 << 30), 7);
}

#[test]
fn inconclusive_hash_by_the_keys_of_a_map() {
    assert_ne!(black_box(HashSet::<u32>::new()).hasher().hash_one("text") % (1 << 30), 7);
}

#[test]
fn verified_look_ups() {
    let map = Mutex::new(HashMap::new());
    let fill = |keys: std::ops::Range<u32>| {
        map.lock().unwrap().extend(keys.map(|key| (key, key.to_string())));
    };
    both(|| fill(0..20), || fill(20..40));
    assert_eq!(map.into_inner().unwrap().clone().remove(&7).unwrap(), "7");
}

#[test]
fn verified_order_of_one_entry() {
    assert_eq!(black_box(HashSet::from([1])).into_iter().next(), Some(1));
}

#[test]
fn verified_order_under_fixed_keys() {
    let set: HashSet<u32, BuildHasherDefault<DefaultHasher>> = (0..9).collect();
    black_box(set.iter().next());
}

#[test]
fn inconclusive_order_of_maps_with_fixed_keys() {
    type Fixed = HashSet<u8, BuildHasherDefault<DefaultHasher>>;
    let map: HashMap<u32, Fixed> = (0..7).map(|key| (key, Fixed::default())).collect();
    black_box(map.keys().next());
}

#[test]
fn inconclusive_first_of_a_sparse_set() {
    let mut set = HashSet::with_capacity(20);
    set.extend([0_u32, 1]);
    black_box(set.iter().next());
}
