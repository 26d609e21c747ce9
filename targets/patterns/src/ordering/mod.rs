//! Data races that the memory model leaves unordered although no schedule makes the two accesses
//! adjacent. The twins differ only in their orderings.

mod fences;
mod reference_count;
mod relaxed_flag;
mod release_sequence;
