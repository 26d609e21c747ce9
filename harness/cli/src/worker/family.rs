//! A worker and its descendants, as `/proc` tells of them: what they use, and how to end them all.

use std::collections::HashSet;
use std::fs;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::process::Child;

/// The size of a page on x86-64.
const PAGE: u64 = 4096;

/// What some processes take of the machine.
#[derive(Default)]
pub struct Usage {
    /// In bytes, with shared pages counted for each process. It is zero for those that have ended.
    pub resident: u64,
    pub threads: u32,
    processes: Vec<u32>,
}

impl Usage {
    /// Whether they hold this many `bytes`. After a `fork` most pages are shared, but to count each
    /// only once takes long.
    pub fn exceeds(&self, bytes: u64) -> bool {
        let share =
            |&process: &u32| proportional_size(process).or_else(|| Some(status(process)?.resident));
        self.resident >= bytes && self.processes.iter().filter_map(share).sum::<u64>() >= bytes
    }
}

fn proportional_size(process: u32) -> Option<u64> {
    let sizes = fs::read_to_string(format!("/proc/{process}/smaps_rollup")).ok()?;
    let size = sizes.lines().find_map(|line| line.strip_prefix("Pss:")?.strip_suffix(" kB"))?;
    Some(size.trim().parse::<u64>().ok()? << 10)
}

struct Status {
    parent: u32,
    resident: u64,
    threads: u32,
}

fn status(process: u32) -> Option<Status> {
    let text = fs::read_to_string(format!("/proc/{process}/stat")).ok()?;
    // The name may hold anything. proc_pid_stat(5) numbers the fields after it from 3.
    let fields: Vec<_> = text.rsplit_once(") ")?.1.split(' ').collect();
    let field = |number: usize| fields.get(number - 3)?.parse::<u64>().ok();
    Some(Status {
        parent: field(4)? as u32,
        resident: field(24)? * PAGE,
        threads: field(20)? as u32,
    })
}

fn children(process: u32) -> Vec<u32> {
    let threads = fs::read_dir(format!("/proc/{process}/task")).into_iter().flatten().flatten();
    let lists =
        threads.filter_map(|thread| fs::read_to_string(thread.path().join("children")).ok());
    lists.collect::<String>().split_whitespace().filter_map(|child| child.parse().ok()).collect()
}

/// The descendants of `process`, each after its parent.
fn descendants(process: u32) -> Vec<u32> {
    let (mut all, mut visited) = (children(process), 0);
    while let Some(&next) = all.get(visited) {
        all.extend(children(next));
        visited += 1;
    }
    all
}

/// What `process` and its descendants use. None if `/proc` does not say.
pub fn usage(process: u32) -> Option<Usage> {
    let (own, mut processes) = (status(process)?, descendants(process));
    let all: Vec<_> = processes.iter().copied().filter_map(status).chain([own]).collect();
    processes.push(process);
    Some(Usage {
        resident: all.iter().map(|it| it.resident).sum(),
        threads: all.iter().map(|it| it.threads).sum(),
        processes,
    })
}

/// Kills `worker`, which leads a process group and has not been waited for, and all its descendants,
/// those that have left the group too.
pub fn kill(worker: &Child) {
    // SAFETY: this only sends a signal. The group's id is the worker's until that is waited for.
    let signal_group = |signal| unsafe { libc::killpg(worker.id().cast_signed(), signal) };
    // The worker must outlive the others, since it adopts those whose parents are killed.
    signal_group(libc::SIGSTOP);
    let mut family = HashSet::from([worker.id()]);
    loop {
        let new: Vec<_> =
            descendants(worker.id()).into_iter().filter(|&it| family.insert(it)).collect();
        if new.is_empty() {
            break;
        }
        new.into_iter().rev().for_each(|process| kill_member(process, &family));
    }
    signal_group(libc::SIGKILL);
}

/// The id may have passed to another process since it was listed. A `pidfd` stays with one process,
/// so whose child that is can be checked before the signal is sent.
fn kill_member(process: u32, family: &HashSet<u32>) {
    // SAFETY: these calls take no pointer but null, and the descriptor is new.
    unsafe {
        let descriptor @ 0.. = libc::syscall(libc::SYS_pidfd_open, process, 0) else { return };
        let descriptor = OwnedFd::from_raw_fd(descriptor as i32);
        if status(process).is_some_and(|status| family.contains(&status.parent)) {
            let (no_info, no_flags) = (std::ptr::null::<libc::siginfo_t>(), 0);
            libc::syscall(
                libc::SYS_pidfd_send_signal,
                descriptor.as_raw_fd(),
                libc::SIGKILL,
                no_info,
                no_flags,
            );
        }
    }
}

/// Has the kernel end `process` rather than this command, should the machine run out of memory.
pub fn sacrifice_first(process: u32) {
    // Where this is refused, the kernel goes by size, which mostly comes to the same.
    let _ = fs::write(format!("/proc/{process}/oom_score_adj"), "1000");
}
