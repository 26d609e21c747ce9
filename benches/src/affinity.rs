//! Which cores this thread, and the processes that it starts, may use.

use anyhow::Result;
use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};

/// The cores that this thread may use now.
pub fn cores() -> Result<Vec<usize>> {
    let allowed = sched_getaffinity(None)?;
    Ok((0..CpuSet::MAX_CPU).filter(|&core| allowed.is_set(core)).collect())
}

/// Does `work` on `cores` alone.
pub fn confined<T>(cores: &[usize], work: impl FnOnce() -> Result<T>) -> Result<T> {
    let before = sched_getaffinity(None)?;
    let mut allowed = CpuSet::new();
    cores.iter().for_each(|&core| allowed.set(core));
    sched_setaffinity(None, &allowed)?;
    let result = work();
    sched_setaffinity(None, &before)?;
    result
}
