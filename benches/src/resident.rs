//! The resident memory of the command and its worker, as `/proc` tells it.

use std::path::Path;
use std::process::Child;
use std::time::Duration;
use std::{fs, thread};

use anyhow::Result;

use crate::fixture::Fixture;

pub const INTERVAL: Duration = Duration::from_millis(20);

/// Resident KiB at one moment of the search.
pub struct Sample {
    pub command: u64,
    /// With the process that a run may have moved to.
    pub worker: u64,
    pub worker_id: u32,
}

/// Samples `command` until it ends, whenever it has a worker.
pub fn watch(command: &mut Child, fixture: &Fixture) -> Result<Vec<Sample>> {
    fs::create_dir_all(&fixture.target_dir)?;
    let (target_dir, mut samples) = (fixture.target_dir.canonicalize()?, Vec::new());
    while command.try_wait()?.is_none() {
        samples.extend(sample(command.id(), &target_dir));
        thread::sleep(INTERVAL);
    }
    Ok(samples)
}

/// Nothing unless the command has a worker: a child that runs an executable from `target_dir`.
fn sample(command: u32, target_dir: &Path) -> Option<Sample> {
    let worker_id = children(command).into_iter().find(|&child| runs_from(child, target_dir))?;
    let worker = of(worker_id)? + children(worker_id).into_iter().filter_map(of).sum::<u64>();
    Some(Sample { command: of(command)?, worker, worker_id })
}

/// Whether `process` runs an executable from `folder`.
pub fn runs_from(process: u32, folder: &Path) -> bool {
    fs::read_link(format!("/proc/{process}/exe")).is_ok_and(|exe| exe.starts_with(folder))
}

pub fn children(process: u32) -> Vec<u32> {
    let threads = fs::read_dir(format!("/proc/{process}/task")).into_iter().flatten().flatten();
    let lists =
        threads.filter_map(|thread| fs::read_to_string(thread.path().join("children")).ok());
    lists.collect::<String>().split_whitespace().filter_map(|id| id.parse().ok()).collect()
}

/// In KiB.
pub fn of(process: u32) -> Option<u64> {
    size(process, "VmRSS:")
}

/// The most KiB that `process` has had resident.
pub fn peak(process: u32) -> Option<u64> {
    size(process, "VmHWM:")
}

fn size(process: u32, label: &str) -> Option<u64> {
    let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let size = status.lines().find_map(|line| line.strip_prefix(label))?;
    size.split_whitespace().next()?.parse().ok()
}
