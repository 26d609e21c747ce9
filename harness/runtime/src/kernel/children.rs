//! The processes that a run has started.
//!
//! They run in real time, out of control. To make them repeatable all the same, the program's
//! threads look at the outside only while every one of them is at rest. A child then seems to do
//! at once all that it can.

use std::ffi::{CString, c_int};

use libc::pid_t;

use super::call::pointer;
use super::folders::File;
use super::waits::{Restart, unless, until_done};
use super::watchdog::{Stopwatch, pause};
use super::{Call, isolation, traps};
use crate::state::with;
use crate::sys::{self, error};

/// How long a child may be busy before the run goes on beside it.
const BUSY_SECONDS: u32 = 5;

/// Whether a run has children, and whether they are waited for.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Children {
    #[default]
    None,
    /// They come to rest.
    Calm,
    /// One has been busy for too long.
    Restless,
}

impl Children {
    /// Waits until all are at rest.
    pub fn settle(&mut self) {
        if *self != Self::Calm {
            return;
        }
        let (stopwatch, mut calm_looks) = (Stopwatch::start(), 0);
        // One look is not atomic: a child may wake another that has already been looked at.
        while *self == Self::Calm && calm_looks < 2 {
            if !descendants().iter().any(|process| process.is_busy) && !is_worker_busy() {
                calm_looks += 1;
            } else if stopwatch.seconds() < BUSY_SECONDS {
                calm_looks = 0;
                pause();
            } else {
                *self = Self::Restless;
            }
        }
    }

    /// Whether one has not ended.
    #[inline]
    pub fn are_alive(self) -> bool {
        self != Self::None && descendants().iter().any(|process| process.is_alive)
    }
}

/// Makes the worker the parent of each descendant whose own parent ends. It stands in for `init`, and
/// a run in a process of its own does not see those as its children.
pub fn adopt_orphans() {
    // SAFETY: this call takes no pointers.
    unsafe { sys::syscall(libc::SYS_prctl, [libc::PR_SET_CHILD_SUBREAPER as usize, 1]) };
}

/// Ends and reaps every descendant of the worker that it may, but for the `spared` children.
///
/// Only children are signalled, since only their ids cannot pass to another process meanwhile. As
/// each ends, its own children are adopted.
pub fn end_all(spared: &[pid_t]) {
    // SAFETY: these calls take no pointers but null.
    let end = |id: pid_t| unsafe {
        let (id, any_kind) = (id as usize, libc::__WALL as usize);
        let is_killed = sys::syscall(libc::SYS_kill, [id, libc::SIGKILL as usize]) == 0;
        is_killed && sys::syscall(libc::SYS_wait4, [id, 0, any_kind]) != error(libc::ECHILD)
    };
    while own_children().into_iter().filter(|&id| !spared.contains(&id) && end(id)).count() > 0 {}
}

/// The flags of a call that starts a process, and whether it gives that a stack.
fn clone_request(call: &Call) -> (c_int, bool) {
    match call.number {
        libc::SYS_clone => (call.int(0), call.args[1] != 0),
        libc::SYS_clone3 => {
            let request = call.pointee::<libc::clone_args>(0);
            request.map_or((0, false), |request| (request.flags as c_int, request.stack != 0))
        }
        libc::SYS_vfork => (libc::CLONE_VM, false),
        _ => (0, false),
    }
}

/// Whether `call` starts a process that cannot come back through this library's frames, because it
/// shares them or has a stack of its own.
pub fn starts_elsewhere(call: &Call) -> bool {
    let (flags, has_stack) = clone_request(call);
    flags & libc::CLONE_VM != 0 || has_stack
}

/// Serves any other call that starts a process.
pub fn fork(call: &Call) -> isize {
    prepare_for(call);
    if starts_elsewhere(call) {
        call.refuse("starts a process in its own memory by `syscall`, which is not controlled");
    }
    let result = call.perform();
    if result == 0 {
        traps::set_mask(with(|runtime| runtime.process.threads[runtime.current].blocked));
        crate::server::leave_to_child();
    }
    result
}

/// Gets ready for a call that starts a process.
pub fn prepare_for(call: &Call) {
    if clone_request(call).0 & libc::CLONE_THREAD != 0 {
        call.stop("starts a thread other than by `pthread_create`, which is not controlled".into());
    }
    isolation::isolate();
    call.touch();
    with(|runtime| {
        let process = &mut runtime.process;
        process.side_effects = true;
        process.run.file_times.begin();
        if process.run.children == Children::None {
            process.run.children = Children::Calm;
        }
    });
}

/// Serves an `exec` that no `fork` has come before. One that must fail does, as in a search of `PATH`.
pub fn replace_program(call: &Call) -> isize {
    let may_run = call.other(libc::SYS_access, [call.args[0], libc::X_OK as usize]);
    if call.number == libc::SYS_execve && may_run.perform_at_once() != 0 {
        return call.perform();
    }
    call.refuse("replaces the program by `exec`, which is not controlled")
}

/// Serves `wait4`, given its form that does not wait.
pub fn wait(at_once: Call) -> isize {
    until_done(&at_once, None, Restart::IfAsked, &mut unless(at_once, 0)).unwrap_or(0)
}

/// The same for `waitid`, which answers 0 whether or not a child has ended.
pub fn wait_for_info(at_once: Call) -> isize {
    // SAFETY: it is plain data.
    let mut info: libc::siginfo_t = unsafe { std::mem::zeroed() };
    let result = until_done(&at_once, None, Restart::IfAsked, &mut |_| {
        let result = at_once.with(2, pointer(&mut info)).perform_at_once();
        // SAFETY: the kernel has set the field, to 0 if no child has ended.
        (result != 0 || unsafe { info.si_pid() } != 0).then_some(result)
    });
    if result == Some(0) {
        at_once.answer(2, info);
    }
    result.unwrap_or(0)
}

/// Whether the process or thread `id` descends from the run's process, or from its worker, which has
/// the children that were started before the snapshot.
pub fn is_descendant(id: pid_t) -> bool {
    let ours = [sys::process_id(), with(|runtime| runtime.process.threads.process_id)];
    let parent =
        |id: &pid_t| File::open(&CString::new(format!("/proc/{id}/status")).ok()?)?.field("PPid");
    std::iter::successors(parent(&id), parent).any(|ancestor| ours.contains(&ancestor))
}

pub struct Descendant {
    pub id: pid_t,
    is_alive: bool,
    is_busy: bool,
}

fn ids_in(list: Option<File>) -> Vec<pid_t> {
    let list = list.map(|list| list.text()).unwrap_or_default();
    list.split_whitespace().filter_map(|id| id.parse().ok()).collect()
}

/// Every fiber runs on the first real thread, which in the worker also adopts orphans.
pub fn own_children() -> Vec<pid_t> {
    ids_in(File::open(c"/proc/thread-self/children"))
}

pub fn descendants() -> Vec<Descendant> {
    let adopted = worker().and_then(|worker| worker.open_within(c"children"));
    let (mut unvisited, mut all) = ([own_children(), ids_in(adopted)].concat(), Vec::new());
    unvisited.retain(|&id| id != sys::process_id());
    while let Some(id) = unvisited.pop() {
        let path = CString::new(format!("/proc/{id}/task")).unwrap_or_default();
        let Some(threads) = File::open(&path) else { continue };
        let mut process = Descendant { id, is_alive: false, is_busy: false };
        for thread in threads.entries().iter().filter_map(|name| threads.open_within(name)) {
            let state = state_of(&thread);
            process.is_alive |= !matches!(state, None | Some('Z' | 'X'));
            process.is_busy |= matches!(state, Some('R' | 'D'));
            unvisited.extend(ids_in(thread.open_within(c"children")));
        }
        all.push(process);
    }
    all
}

/// The folder in `/proc` of the worker that this run has moved from, if it has.
fn worker() -> Option<File> {
    // SAFETY: this call has no arguments.
    let id = isolation::is_isolated().then(|| unsafe { sys::syscall(libc::SYS_getppid, []) })?;
    File::open(&CString::new(format!("/proc/{id}/task/{id}")).ok()?)
}

/// Whether that is reaping an orphan, or passing on a signal which a child has sent.
fn is_worker_busy() -> bool {
    worker().is_some_and(|worker| state_of(&worker) == Some('R'))
}

/// The kernel's letter for the state of a thread, given its folder in `/proc`.
fn state_of(thread: &File) -> Option<char> {
    // The state follows the name, which may hold anything.
    thread.open_within(c"stat")?.text().rsplit_once(") ")?.1.chars().next()
}
