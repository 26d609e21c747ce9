//! A worker and its descendants, as `/proc` tells of them: what they use, and how to end them all.

use std::collections::HashSet;
use std::process::Child;

use procfs::WithCurrentSystemInfo;
use procfs::process::{Process, Stat};
use rustix::process::{Pid, PidfdFlags, Signal, kill_process_group, pidfd_open, pidfd_send_signal};

/// What a worker and its descendants take of the machine.
pub struct Usage(Vec<Stat>);

impl Usage {
    /// None if `/proc` does not tell.
    pub fn of(worker: &Child) -> Option<Self> {
        let own = stat(worker.id().cast_signed())?;
        Some(Self(descendants(own.pid).into_iter().filter_map(stat).chain([own]).collect()))
    }

    /// Whether all the processes have ended, which leaves them without memory.
    pub fn have_ended(&self) -> bool {
        self.0.iter().all(|process| process.rss == 0)
    }

    pub fn threads(&self) -> i64 {
        self.0.iter().map(|process| process.num_threads).sum()
    }

    /// Whether the processes together hold this many `bytes`. After a `fork` most pages are shared.
    /// Counting those only once is slow, so it is done only if the plain sum is over the limit.
    pub fn exceeds(&self, bytes: u64) -> bool {
        let resident = |process: &Stat| process.rss_bytes().get();
        let share = |process: &Stat| proportional_size(process.pid).unwrap_or(resident(process));
        self.0.iter().map(resident).sum::<u64>() >= bytes
            && self.0.iter().map(share).sum::<u64>() >= bytes
    }
}

fn stat(pid: i32) -> Option<Stat> {
    Process::new(pid).ok()?.stat().ok()
}

/// The resident bytes of a process, with each shared page divided among those that share it.
fn proportional_size(pid: i32) -> Option<u64> {
    let sizes = Process::new(pid).ok()?.smaps_rollup().ok()?.memory_map_rollup;
    sizes.iter().next()?.extension.map.get("Pss").copied()
}

fn children(pid: i32) -> impl Iterator<Item = i32> {
    let threads = Process::new(pid).and_then(|process| process.tasks()).into_iter().flatten();
    threads.flatten().flat_map(|thread| thread.children().unwrap_or_default()).map(u32::cast_signed)
}

/// The descendants of a process, each after its parent.
fn descendants(pid: i32) -> Vec<i32> {
    let (mut all, mut visited) = (Vec::from_iter(children(pid)), 0);
    while let Some(&next) = all.get(visited) {
        all.extend(children(next));
        visited += 1;
    }
    all
}

/// Kills `worker`, which leads a process group and has not been waited for, and all its descendants,
/// those that have left the group too.
pub fn kill(worker: &Child) {
    // The group's id is the worker's until the worker is waited for.
    let signal_group = |signal| _ = kill_process_group(Pid::from_child(worker), signal);
    // The worker must outlive the others, since it adopts those whose parents are killed.
    signal_group(Signal::STOP);
    let root = worker.id().cast_signed();
    let mut tree = HashSet::from([root]);
    loop {
        let new: Vec<_> = descendants(root).into_iter().filter(|&pid| tree.insert(pid)).collect();
        if new.is_empty() {
            break;
        }
        new.into_iter().rev().for_each(|pid| kill_member(pid, &tree));
    }
    signal_group(Signal::KILL);
}

/// `pid` may have passed to another process since it was listed. A `pidfd` stays with one process,
/// so the signal reaches the process whose parent was checked.
fn kill_member(pid: i32, tree: &HashSet<i32>) {
    if let Some(Ok(process)) = Pid::from_raw(pid).map(|pid| pidfd_open(pid, PidfdFlags::empty()))
        && stat(pid).is_some_and(|stat| tree.contains(&stat.ppid))
    {
        let _ = pidfd_send_signal(process, Signal::KILL);
    }
}

/// Has the kernel end `worker` rather than this command, should the machine run out of memory.
pub fn prefer_for_oom_kill(worker: &Child) {
    // Where this is refused, the kernel goes by size, which mostly comes to the same.
    let _ = Process::new(worker.id().cast_signed()).and_then(|it| it.set_oom_score_adj(1000));
}
