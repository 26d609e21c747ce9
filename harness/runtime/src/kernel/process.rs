//! The state that the kernel keeps for the process, which a snapshot does not hold.

use std::ffi::{CString, c_int};
use std::os::unix::ffi::OsStringExt;

use super::children::Children;
use super::folders::File;
use super::network::Network;
use super::output::Output;
use super::timers::Timers;
use super::waits::Waits;
use super::{Call, handlers, is_isolated, signals};
use crate::layout::MAPPINGS;
use crate::server::CONTROL;
use crate::state::with;
use crate::sys::{self, error};

/// Files from which programs learn how many cores they may use.
const CORE_COUNT_FILES: [&[u8]; 3] =
    [b"/proc/self/cgroup", b"/proc/cpuinfo", b"/sys/devices/system/cpu"];

/// How a run gets the process as it was at the snapshot.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Renewal {
    /// There is no snapshot yet.
    Booting,
    /// By undoing what the last run did.
    Reset,
    /// By a fork: the program had mappings, descriptors or children by then, and runs change those.
    Fork,
}

/// What a run has done to the process.
pub struct Process {
    /// What the program has printed.
    pub output: Output,
    /// What libtest has printed.
    pub verdict: Output,
    /// Whether any call has reached the kernel.
    pub(super) touched: bool,
    /// See [`racefuzz::run::Outcome::side_effects`].
    pub side_effects: bool,
    /// How much of [`MAPPINGS`] has been handed out.
    pub mapped: usize,
    /// Whether something has been opened or installed that other processes can set off.
    pub(super) listens_outside: bool,
    /// Whether the program handles a signal, and whether it has set a timer that sends one. Either
    /// moves a run to a process of its own.
    pub(super) has_handlers: bool,
    pub(super) has_alarm: bool,
    /// Whether standard output and standard error have been pointed elsewhere.
    pub(super) redirected: [bool; 2],
    pub(super) children: Children,
    pub(super) network: Network,
    pub(super) timers: Timers,
    pub(super) waits: Waits,
    /// The worker's id, which a run keeps when it moves to a process of its own.
    pub(super) id: c_int,
    renewal: Renewal,
    /// Whether `SIGPIPE` is ignored, which it was not at the snapshot.
    ignores_broken_pipes: bool,
    working_dir: Option<CString>,
    /// The folder that `TMPDIR` names, which is this worker's alone.
    temporary_dir: CString,
}

impl Process {
    pub fn new(temporary_dir: CString, allow_network: bool) -> Self {
        let working_dir = std::env::current_dir().ok();
        // Descriptors may have been inherited, and would shift the numbers of later ones.
        close_descriptors();
        Self {
            output: Output::default(),
            verdict: Output::default(),
            touched: false,
            side_effects: false,
            mapped: 0,
            listens_outside: false,
            has_handlers: false,
            has_alarm: false,
            redirected: [false; 2],
            children: Children::None,
            network: Network::new(allow_network),
            timers: Timers::default(),
            waits: Waits::default(),
            id: std::process::id() as c_int,
            renewal: Renewal::Booting,
            ignores_broken_pipes: false,
            working_dir: working_dir
                .and_then(|dir| CString::new(dir.into_os_string().into_vec()).ok()),
            temporary_dir,
        }
    }

    /// Notes that every run starts from here.
    pub fn take_snapshot(&mut self) {
        // The listing holds the standard descriptors, the control socket and its own.
        let descriptors = File::open(c"/proc/self/fd").map_or(0, |all| all.entries().len());
        let has_state = self.mapped > 0 || descriptors > CONTROL + 2 || self.children.are_alive();
        self.renewal = if has_state { Renewal::Fork } else { Renewal::Reset };
        self.children = Children::None;
    }

    /// Whether each run needs a process of its own from its start.
    pub fn needs_fork(&self) -> bool {
        self.renewal == Renewal::Fork
    }

    /// Whether this process has further runs to make, and must stay fit for a reset.
    pub(super) fn is_resettable(&self) -> bool {
        self.renewal == Renewal::Reset && !is_isolated()
    }

    /// Notes that the program is about to have `SIGPIPE` ignored.
    pub(super) fn ignore_broken_pipes(&mut self) {
        self.ignores_broken_pipes = self.is_resettable();
    }

    /// Lets go of the run's descriptors and mappings, which may now be another process's.
    pub fn release(&mut self) {
        if self.touched && self.is_resettable() {
            close_descriptors();
            // SAFETY: the run is over, as far as this process goes.
            unsafe {
                sys::unmap(MAPPINGS.start..MAPPINGS.start + std::mem::take(&mut self.mapped))
            };
        }
    }

    /// Undoes what the last run did, and removes its temporary files.
    pub fn reset(&mut self) {
        self.output.clear();
        self.verdict.clear();
        if std::mem::take(&mut self.ignores_broken_pipes) {
            handlers::catch_broken_pipes();
        }
        if !self.touched && self.renewal == Renewal::Reset {
            return;
        }
        self.release();
        File::open(&self.temporary_dir).iter().for_each(File::empty);
        if self.renewal == Renewal::Reset {
            (self.touched, self.side_effects, self.listens_outside) = (false, false, false);
            self.network.reset();
            (self.timers, self.waits) = Default::default();
            signals::unblock_all();
            if let Some(dir) = &self.working_dir {
                // SAFETY: the path is a C string.
                unsafe { sys::syscall(libc::SYS_chdir, [dir.as_ptr() as usize]) };
            }
        }
    }

    /// Whether `path` is in the folder that is emptied between runs.
    pub(super) fn is_temporary(&self, path: &[u8]) -> bool {
        let within = path.strip_prefix(self.temporary_dir.to_bytes());
        within.is_some_and(|rest| rest.first().is_none_or(|&first| first == b'/'))
    }
}

fn close_descriptors() {
    // SAFETY: this library keeps none open above the control socket.
    unsafe { sys::syscall(libc::SYS_close_range, [CONTROL + 1, u32::MAX as usize]) };
}

/// Serves a call about the process itself, which is no step. None for any other.
pub fn serve(call: &Call) -> Option<isize> {
    match call.number {
        libc::SYS_getpid => Some(with(|runtime| runtime.process.id as isize)),
        libc::SYS_prctl if call.int(0) == libc::PR_SET_NAME => {
            let name = call.string(1);
            with(|runtime| runtime.rename(runtime.current, name));
            Some(0)
        }
        libc::SYS_prctl if call.int(0) == libc::PR_GET_NAME => {
            let name = with(|runtime| runtime.name_of(runtime.current));
            Some(call.pointee(1).map(|out| *out = name).map_or(error(libc::EFAULT), |()| 0))
        }
        libc::SYS_getcpu => {
            (0..2).filter_map(|index| call.pointee::<u32>(index)).for_each(|out| *out = 0);
            Some(0)
        }
        libc::SYS_sched_getaffinity => Some(affinity(call)),
        libc::SYS_sched_setaffinity | libc::SYS_sigaltstack | libc::SYS_membarrier => Some(0),
        libc::SYS_open if tells_core_count(call.string(0)) => Some(error(libc::ENOENT)),
        libc::SYS_openat if tells_core_count(call.string(1)) => Some(error(libc::ENOENT)),
        _ => None,
    }
}

/// Answers a request for `count` random bytes at argument `index`.
pub fn random_bytes(call: &Call, index: usize, count: usize) -> isize {
    let mut bytes = vec![0; count.min(1 << 20)];
    with(|runtime| runtime.read_random(call.place.statement, &mut bytes));
    call.slice(index, bytes.len()).copy_from_slice(&bytes);
    bytes.len() as isize
}

fn affinity(call: &Call) -> isize {
    let cpus = usize::from(with(|runtime| runtime.now.run.world().cpus));
    let mask = call.slice::<u8>(2, call.args[1]);
    if mask.len() * 8 < cpus {
        return error(libc::EINVAL);
    }
    mask.fill(0);
    (0..cpus).for_each(|cpu| mask[cpu / 8] |= 1 << (cpu % 8));
    mask.len() as isize
}

fn tells_core_count(path: &[u8]) -> bool {
    CORE_COUNT_FILES.iter().any(|file| path.starts_with(file))
}
