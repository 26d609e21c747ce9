//! Stand-ins for [`std::collections`], whose hash tables iterate in an order that a seed repeats.
//!
//! `std`'s get their keys from the operating system, so a test that depends on their order cannot
//! be replayed. These wrap `std`'s and dereference to them.

mod random_state;
mod table;

pub use std::collections::{
    BTreeMap, BTreeSet, BinaryHeap, Bound, LinkedList, TryReserveError, VecDeque, binary_heap,
    btree_map, btree_set, linked_list, vec_deque,
};

pub use self::table::{HashMap, HashSet};

pub mod hash_map {
    //! Stands in for [`std::collections::hash_map`].

    pub use std::collections::hash_map::*;

    pub use super::HashMap;
    pub use super::random_state::RandomState;
}

pub mod hash_set {
    //! Stands in for [`std::collections::hash_set`].

    pub use std::collections::hash_set::*;

    pub use super::HashSet;
}
