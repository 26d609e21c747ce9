//! What a process and its descendants hold in memory, as `/proc` tells it.

use std::fs;

/// The size of a page on x86-64.
const PAGE: u64 = 4096;

/// The resident bytes of `process` and of the children of its main thread, and of theirs. Zero if
/// it has ended, and none if `/proc` does not say.
pub fn resident(process: u32) -> Option<u64> {
    let sizes = fs::read_to_string(format!("/proc/{process}/statm")).ok()?;
    let pages: u64 = sizes.split(' ').nth(1)?.parse().ok()?;
    let children = fs::read_to_string(format!("/proc/{process}/task/{process}/children"));
    let children = children.unwrap_or_default();
    let below = children.split_whitespace().filter_map(|child| resident(child.parse().ok()?));
    Some(pages * PAGE + below.sum::<u64>())
}

/// Has the kernel end `process` rather than this command, should the machine run out of memory.
pub fn sacrifice_first(process: u32) {
    // Where this is refused, the kernel goes by size, which mostly comes to the same.
    let _ = fs::write(format!("/proc/{process}/oom_score_adj"), "1000");
}
