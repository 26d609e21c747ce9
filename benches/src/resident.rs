//! The resident memory of the command and its worker, as `/proc` tells it.

use std::path::Path;
use std::process::Child;
use std::time::Duration;
use std::{fs, thread};

use anyhow::Result;
use procfs::process::Process;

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

/// None if the process has ended.
pub fn process(id: u32) -> Option<Process> {
    Process::new(id.cast_signed()).ok()
}

/// Whether the process runs an executable from `folder`.
pub fn runs_from(id: u32, folder: &Path) -> bool {
    process(id).is_some_and(|process| process.exe().is_ok_and(|exe| exe.starts_with(folder)))
}

pub fn children(id: u32) -> Vec<u32> {
    let threads = process(id).and_then(|process| process.tasks().ok()).into_iter().flatten();
    threads.flatten().flat_map(|thread| thread.children().unwrap_or_default()).collect()
}

/// The KiB that the process has resident now.
pub fn of(id: u32) -> Option<u64> {
    process(id)?.status().ok()?.vmrss
}

/// The most KiB that the process has had resident.
pub fn peak(id: u32) -> Option<u64> {
    process(id)?.status().ok()?.vmhwm
}
