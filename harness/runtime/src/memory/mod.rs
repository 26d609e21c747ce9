//! The program's memory, and putting it back between runs.

pub mod heap;
mod own_heap;
pub mod quarantine;
pub mod saved;
pub mod slot;
pub mod statics;
