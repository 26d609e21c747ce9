//! The state that the kernel keeps for the process, which a snapshot does not hold.

use std::ffi::{CString, c_int};
use std::os::unix::ffi::OsStringExt;

use racefuzz_core::wire::Limits;

use super::actions::Signals;
use super::files::{FileTimes, Usage};
use super::futex::BitSets;
use super::network::Network;
use super::output::Output;
use super::threads::Threads;
use super::timers::Timers;
use super::waits::Waits;
use super::watched::Watched;
use crate::arch::layout::MAPPINGS;
use crate::os::children::Children;
use crate::os::control::CONTROL;
use crate::os::files::File;
use crate::os::isolated::{self, is_isolated};
use crate::os::leftover::Leftover;
use crate::os::{interception, procfs, sys};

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

/// The state that is empty when a run begins, and stays empty until a call reaches the kernel.
#[derive(Default)]
pub struct PerRun {
    /// Whether something has been opened or installed that other processes can set off.
    pub listens_outside: bool,
    /// Whether the program has looked into `/proc`.
    pub uses_procfs: bool,
    /// Whether the program has asked for a lock on a file.
    pub has_locked_files: bool,
    /// Whether the program has been told that there is no `io_uring`.
    pub lacks_io_uring: bool,
    /// The commands of `membarrier` with which the program has registered.
    pub barrier_registrations: c_int,
    pub children: Children,
    pub timers: Timers,
    pub waits: Waits<Process>,
    pub watched: Watched,
    pub file_times: FileTimes,
    pub usage: Usage,
    pub leftovers: Vec<Leftover>,
}

/// What a run has done to the process.
pub struct Process {
    /// What the program has printed.
    pub output: Output,
    /// What libtest has printed.
    pub verdict: Output,
    /// Whether any call has reached the kernel.
    pub touched: bool,
    /// See [`racefuzz_core::run::Outcome::side_effects`].
    pub side_effects: bool,
    /// How much of [`MAPPINGS`] has been handed out.
    pub mapped: usize,
    pub threads: Threads,
    /// Whether standard output and standard error have been pointed elsewhere.
    pub redirected: [bool; 2],
    pub run: PerRun,
    pub signals: Signals,
    pub network: Network,
    pub bit_sets: BitSets,
    pub limits: Limits,
    /// The worker's parent, which stays the run's when that moves to a process of its own.
    pub parent_id: libc::pid_t,
    /// The children that were started before the snapshot, which all runs share.
    pub early_children: Vec<libc::pid_t>,
    /// The [`PerRun::barrier_registrations`] from before the snapshot.
    early_registrations: c_int,
    renewal: Renewal,
    working_dir: Option<CString>,
    /// The folder that `TMPDIR` names, which is this worker's alone.
    temporary_dir: CString,
}

impl Process {
    pub fn new(temporary_dir: CString, limits: Limits) -> Self {
        let working_dir = std::env::current_dir().ok();
        isolated::adopt_orphans();
        Self {
            output: Output::default(),
            verdict: Output::default(),
            touched: false,
            side_effects: false,
            mapped: 0,
            threads: Threads::new(sys::process_id()),
            redirected: [false; 2],
            run: PerRun::default(),
            signals: Signals::default(),
            network: Network::default(),
            bit_sets: BitSets::default(),
            limits: impose(limits),
            parent_id: std::os::unix::process::parent_id() as libc::pid_t,
            early_children: Vec::new(),
            early_registrations: 0,
            renewal: Renewal::Booting,
            working_dir: working_dir
                .and_then(|dir| CString::new(dir.into_os_string().into_vec()).ok()),
            temporary_dir,
        }
    }

    /// Notes that every run starts from here.
    pub fn take_snapshot(&mut self) {
        // The listing holds the standard descriptors, the control socket and its own.
        let has_descriptors = procfs::descriptors().len() > CONTROL + 2;
        let has_state = self.mapped > 0 || has_descriptors || self.run.children.are_alive();
        self.renewal = if has_state { Renewal::Fork } else { Renewal::Reset };
        self.run.children = Children::None;
        self.early_children = procfs::own_children();
        self.early_registrations = self.run.barrier_registrations;
        self.run.leftovers.clear();
        self.run.file_times = FileTimes::default();
        self.threads.take_snapshot();
        self.signals.take_snapshot();
    }

    /// Whether each run needs a process of its own from its start.
    pub fn needs_fork(&self) -> bool {
        self.renewal == Renewal::Fork
    }

    /// Whether this process has further runs to make, and must stay fit for a reset.
    pub fn is_resettable(&self) -> bool {
        self.renewal == Renewal::Reset && !is_isolated()
    }

    /// Lets go of the descriptors and mappings of a run that goes on in another process.
    pub fn hand_over(&mut self) {
        self.run.leftovers.clear();
        self.release();
    }

    /// Releases all that the run holds in the kernel, now that it is over.
    pub fn release(&mut self) {
        if !self.touched {
            return;
        }
        self.forget_waits();
        close_descriptors();
        self.run.leftovers.drain(..).for_each(Leftover::release);
        if self.is_resettable() {
            let mapped = MAPPINGS.start..MAPPINGS.start + std::mem::take(&mut self.mapped);
            // SAFETY: the run is over, as far as this process goes.
            unsafe { sys::unmap(mapped) };
        }
    }

    /// Makes this an ordinary process, as a child that the program has forked.
    pub fn leave_to_child(&mut self) {
        self.forget_waits();
        // Until interception begins, the kernel has the program's own actions, and this process
        // knows of none.
        if interception::was_enabled() {
            self.signals.install_all();
        }
    }

    /// Closes what waiting threads keep open, in a process in which they will not run again.
    fn forget_waits(&mut self) {
        (self.run.waits, self.run.watched) = Default::default();
    }

    /// Undoes what the last run did, and removes its temporary files. `has_test_thread` says
    /// whether libtest has a thread for the test.
    pub fn reset(&mut self, has_test_thread: bool) {
        self.output.clear();
        self.verdict.clear();
        self.threads.reset(has_test_thread);
        self.signals.reset();
        self.bit_sets = BitSets::default();
        if !self.touched && self.renewal == Renewal::Reset {
            return;
        }
        self.renew_temporary_dir();
        // A process that the last run moved to has shared the standard descriptors with this
        // process, and may have changed their mode.
        (0..CONTROL as c_int).for_each(crate::os::files::make_blocking);
        if self.renewal == Renewal::Reset {
            (self.touched, self.side_effects, self.run) = (false, false, PerRun::default());
            self.run.barrier_registrations = self.early_registrations;
            self.network.reset();
            if let Some(dir) = &self.working_dir {
                // SAFETY: the path is a C string.
                unsafe { syscall!(SYS_chdir, dir.as_ptr()) };
            }
        }
    }

    fn renew_temporary_dir(&self) {
        if let Some(folder) = File::open(&self.temporary_dir) {
            return folder.empty();
        }
        // SAFETY: the path is a C string.
        unsafe { syscall!(SYS_mkdirat, libc::AT_FDCWD, self.temporary_dir.as_ptr(), 0o700) };
    }

    /// Whether `path` is in the folder that is emptied between runs.
    pub fn is_temporary(&self, path: &[u8]) -> bool {
        let within = path.strip_prefix(self.temporary_dir.to_bytes());
        within.is_some_and(|rest| rest.first().is_none_or(|&first| first == b'/'))
    }
}

fn close_descriptors() {
    // SAFETY: what this library keeps open above the control socket has been closed.
    unsafe { syscall!(SYS_close_range, CONTROL + 1, u32::MAX) };
}

/// Has the kernel hold this process and its children to the limit on descriptors, or to the
/// system's if that is lower. Gives the limits that then apply.
fn impose(limits: Limits) -> Limits {
    let most = sys::descriptor_limit().rlim_max.min(limits.descriptors.into());
    let mut limit = libc::rlimit { rlim_cur: most, rlim_max: most };
    // SAFETY: the limit outlives the call.
    unsafe { syscall!(SYS_prlimit64, 0, libc::RLIMIT_NOFILE, &raw mut limit) };
    Limits { descriptors: most as u32, ..limits }
}
