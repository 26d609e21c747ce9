//! The hash of names and of seeds. Stored seeds hold its results, so it must not change.

/// 32-bit FNV-1a, with the high half folded into the low, which mixes worst.
pub fn hash(bytes: &[u8]) -> u32 {
    let hash = const_fnv1a_hash::fnv1a_hash_32(bytes, None);
    hash ^ hash >> 16
}
