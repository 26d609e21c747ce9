//! The cores that the program sees. Their number is the plan's, whatever the machine has.

use std::fmt::Write;

use super::call::Call;
use super::ids::{self, Target};
use crate::os::files::File;
use crate::os::sys::error;
use crate::state::with;

fn count() -> usize {
    with(|runtime| runtime.now.run.config().cpus).into()
}

fn has(mask: &[u8], cpu: usize) -> bool {
    mask.get(cpu / 8).is_some_and(|byte| byte >> (cpu % 8) & 1 != 0)
}

/// Fills `mask` with those of the cores that are `wanted`.
fn fill(mask: &mut [u8], wanted: impl Fn(usize) -> bool) {
    mask.fill(0);
    (0..count()).filter(|&cpu| wanted(cpu)).for_each(|cpu| mask[cpu / 8] |= 1 << (cpu % 8));
}

/// The core that the running thread is on, which is the first that it may use.
pub fn current() -> usize {
    let count = count();
    with(|runtime| {
        let affinity = &runtime.thread().affinity;
        (0..count).find(|&cpu| has(affinity, cpu)).unwrap_or(0)
    })
}

/// Serves `getcpu`.
pub fn tell_current(call: &Call) -> isize {
    for (index, answer) in [current() as u32, 0].into_iter().enumerate() {
        call.pointee(index).into_iter().for_each(|out| *out = answer);
    }
    0
}

/// Serves `sched_getaffinity`.
pub fn affinity(call: &Call) -> isize {
    let Target::Thread(thread) = Target::of(call.int(0)) else { return call.perform() };
    let (room, size) = (call.args[1] as u32 as usize, count().div_ceil(64) * 8);
    if room < size || !room.is_multiple_of(8) {
        return error(libc::EINVAL);
    }
    let affinity = with(|runtime| runtime.process.threads[thread].affinity.clone());
    match call.slice(2, size) {
        [] => return error(libc::EFAULT),
        mask => fill(mask, |cpu| affinity.is_empty() || has(&affinity, cpu)),
    }
    size as isize
}

/// Serves `sched_setaffinity`.
pub fn set_affinity(call: &Call) -> isize {
    let Target::Thread(thread) = Target::of(call.int(0)) else {
        return ids::act_on_descendant(call, call.int(0));
    };
    let (given, mut affinity) =
        (call.slice(2, call.args[1] as u32 as usize), vec![0; count().div_ceil(8)]);
    fill(&mut affinity, |cpu| has(given, cpu));
    if affinity.iter().all(|&byte| byte == 0) {
        return error(libc::EINVAL);
    }
    with(|runtime| runtime.process.threads[thread].affinity = affinity);
    0
}

/// What the file at `path` holds in a run, if it is one from which programs count their cores.
pub fn file(path: &[u8]) -> Option<String> {
    match path {
        b"/proc/cpuinfo" => description(),
        // A process that is in no control group has no quota.
        b"/proc/self/cgroup" => Some(String::new()),
        _ => match path.strip_prefix(b"/sys/devices/system/cpu/")? {
            b"online" | b"possible" | b"present" if count() == 1 => Some("0\n".into()),
            b"online" | b"possible" | b"present" => Some(format!("0-{}\n", count() - 1)),
            _ => None,
        },
    }
}

/// `/proc/cpuinfo` for one socket of cores that are all like the machine's first.
fn description() -> Option<String> {
    let (real, mut text) = (File::open(c"/proc/cpuinfo")?.text(), String::new());
    let first = real.split("\n\n").next()?;
    for cpu in 0..count() {
        for (key, value) in first.lines().filter_map(|line| line.split_once(':')) {
            _ = match key.trim() {
                "processor" | "core id" | "apicid" | "initial apicid" => {
                    writeln!(text, "{key}: {cpu}")
                }
                "siblings" | "cpu cores" => writeln!(text, "{key}: {}", count()),
                // The real speed changes from one moment to the next.
                "cpu MHz" => writeln!(text, "{key}: 2000.000"),
                _ => writeln!(text, "{key}:{value}"),
            };
        }
        text.push('\n');
    }
    Some(text)
}
