//! The state that the kernel keeps for the process, which a snapshot does not hold.

use std::ffi::{CString, c_int};
use std::os::unix::ffi::OsStringExt;

use racefuzz_core::wire::Limits;

use super::children::{self, Children};
use super::file_times::FileTimes;
use super::folders::File;
use super::futex::BitSets;
use super::leftovers::Leftover;
use super::limits::{self, Usage};
use super::network::Network;
use super::output::Output;
use super::signals::Signals;
use super::threads::Threads;
use super::timers::Timers;
use super::waits::Waits;
use super::watched::Watched;
use super::{files, is_isolated};
use crate::layout::MAPPINGS;
use crate::server::CONTROL;
use crate::sys;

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

/// What is empty when a run begins, and stays so until a call reaches the kernel.
#[derive(Default)]
pub(super) struct PerRun {
    /// Whether something has been opened or installed that other processes can set off.
    pub listens_outside: bool,
    /// Whether the program has looked into `/proc`.
    pub uses_procfs: bool,
    /// Whether it has been told that there is no `io_uring`.
    pub lacks_io_uring: bool,
    /// The commands of `membarrier` with which it has registered.
    pub barrier_registrations: c_int,
    pub children: Children,
    pub timers: Timers,
    pub waits: Waits,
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
    pub(super) touched: bool,
    /// See [`racefuzz_core::run::Outcome::side_effects`].
    pub side_effects: bool,
    /// How much of [`MAPPINGS`] has been handed out.
    pub mapped: usize,
    pub threads: Threads,
    /// Whether standard output and standard error have been pointed elsewhere.
    pub(super) redirected: [bool; 2],
    pub(super) run: PerRun,
    pub(super) signals: Signals,
    pub(super) network: Network,
    pub(super) bit_sets: BitSets,
    pub(super) limits: Limits,
    /// The worker's parent, which stays the run's when that moves to a process of its own.
    pub(super) parent_id: libc::pid_t,
    /// The children that were started before the snapshot, which all runs share.
    pub(super) early_children: Vec<libc::pid_t>,
    /// The same for [`PerRun::barrier_registrations`].
    early_registrations: c_int,
    renewal: Renewal,
    working_dir: Option<CString>,
    /// The folder that `TMPDIR` names, which is this worker's alone.
    temporary_dir: CString,
}

impl Process {
    pub fn new(temporary_dir: CString, limits: Limits) -> Self {
        let working_dir = std::env::current_dir().ok();
        children::adopt_orphans();
        Self {
            output: Output::default(),
            verdict: Output::default(),
            touched: false,
            side_effects: false,
            mapped: 0,
            threads: Threads::new(sys::process_id()),
            redirected: [false; 2],
            run: PerRun::default(),
            signals: Signals::inherited(),
            network: Network::default(),
            bit_sets: BitSets::default(),
            limits: limits::impose(limits),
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
        let has_descriptors = File::descriptors().len() > CONTROL + 2;
        let has_state = self.mapped > 0 || has_descriptors || self.run.children.are_alive();
        self.renewal = if has_state { Renewal::Fork } else { Renewal::Reset };
        self.run.children = Children::None;
        self.early_children = children::own_children();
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
    pub(super) fn is_resettable(&self) -> bool {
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
        self.signals.install_all();
    }

    /// Closes what waiting threads keep open, in a process in which they will not run again.
    fn forget_waits(&mut self) {
        (self.run.waits, self.run.watched) = Default::default();
    }

    /// Undoes what the last run did, and removes its temporary files. libtest may have a thread for
    /// the test in the next.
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
        // A process that the last run moved to has shared these with this one.
        (0..CONTROL as c_int).for_each(files::make_blocking);
        if self.renewal == Renewal::Reset {
            (self.touched, self.side_effects, self.run) = (false, false, PerRun::default());
            self.run.barrier_registrations = self.early_registrations;
            self.network.reset();
            if let Some(dir) = &self.working_dir {
                // SAFETY: the path is a C string.
                unsafe { sys::syscall(libc::SYS_chdir, [dir.as_ptr() as usize]) };
            }
        }
    }

    fn renew_temporary_dir(&self) {
        if let Some(folder) = File::open(&self.temporary_dir) {
            return folder.empty();
        }
        // SAFETY: the path is a C string.
        unsafe { sys::syscall(libc::SYS_mkdir, [self.temporary_dir.as_ptr() as usize, 0o700]) };
    }

    /// Whether the program has asked for `io_uring`, and been told that there is none.
    pub fn lacks_io_uring(&self) -> bool {
        self.run.lacks_io_uring
    }

    /// Whether `path` is in the folder that is emptied between runs.
    pub(super) fn is_temporary(&self, path: &[u8]) -> bool {
        let within = path.strip_prefix(self.temporary_dir.to_bytes());
        within.is_some_and(|rest| rest.first().is_none_or(|&first| first == b'/'))
    }
}

fn close_descriptors() {
    // SAFETY: what this library keeps open above the control socket has been closed.
    unsafe { sys::syscall(libc::SYS_close_range, [CONTROL + 1, u32::MAX as usize]) };
}
