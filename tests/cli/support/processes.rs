//! Watching a command while it runs.

use std::process::Child;
use std::thread;
use std::time::{Duration, Instant};

use procfs::process::{Process, all_processes};

/// Only a broken command takes this long. It turns a hang into a failure.
const TIMEOUT: Duration = Duration::from_secs(120);

#[track_caller]
pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    let started = Instant::now();
    while !condition() {
        assert!(started.elapsed() < TIMEOUT, "gave up waiting until {what}");
        thread::sleep(Duration::from_millis(10));
    }
}

/// The parent of a process, unless that process has ended.
pub fn parent_if_running(process: u32) -> Option<u32> {
    let stat = Process::new(process.cast_signed()).ok()?.stat().ok()?;
    (stat.state != 'Z').then_some(stat.ppid.cast_unsigned())
}

pub fn children_of(parent: u32) -> Vec<u32> {
    let processes = all_processes().unwrap().flatten().map(|it| it.pid.cast_unsigned());
    processes.filter(|&process| parent_if_running(process) == Some(parent)).collect()
}

/// A command that would never end by itself, and so must not outlive a test that fails.
pub struct Endless(pub Child);

impl Drop for Endless {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}
