//! Sets the sampler up when the program starts, and begins to sample with its first thread.

use core::ffi::{CStr, c_void};
use core::sync::atomic::{AtomicBool, Ordering};

use super::breakpoints::Breakpoints;
use super::image::{self, Image};
use super::journal::Journal;
use super::log_file::LogFile;
use super::problem::Problem;
use super::program::Program;
use super::sampler::Sampler;
use super::state::{Process, Unforked};
use super::{callers, imports, indirect, pacer, signals, sys, thread, trap};
use crate::log::reason;
use crate::settings::{LOG_VARIABLE, Mode, VARIABLES};

/// Like [`Process::get`], but first sets up if nothing has: a library's constructor may start a
/// thread or install a handler before ours runs.
pub fn start() -> Option<&'static Process> {
    static HAS_TRIED: AtomicBool = AtomicBool::new(false);
    if !HAS_TRIED.load(Ordering::Relaxed) && !HAS_TRIED.swap(true, Ordering::Relaxed) {
        // A copy of the sampler in a shared library leaves the work to the executable's.
        let log = variable(LOG_VARIABLE).filter(|_| image::holds_this_code());
        if let Some(Err(problem)) = log.map(set_up) {
            sys::complain(format_args!("racefuzz: not sampling: {problem}\n"));
        }
    }
    Process::get()
}

fn set_up(log: &'static CStr) -> Result<(), Problem> {
    let image = Image::load()?;
    let mut settings = image.settings;
    for (name, set) in VARIABLES {
        if let Some(value) = variable(name) {
            set(&mut settings, value.to_str().unwrap_or_default())
                .map_err(|expected| Problem::Setting { name, expected })?;
        }
    }
    let log = LogFile::open(log).map_err(|errno| Problem::Log { path: log, errno })?;
    image.make_code_writable().map_err(Problem::ReadOnlyCode)?;
    // SAFETY: zeroes are `false`, an open lock and `None`.
    let own = unsafe { sys::wiped_on_fork::<Unforked>() }.map_err(Problem::Resources)?;
    thread::prepare(on_thread_exit).map_err(Problem::Resources)?;
    if settings.mode == Mode::Clock {
        imports::redirect(&image).map_err(Problem::Resources)?;
        indirect::confine_to(image.code_span());
    }
    let program = Program { image, settings, log, run: sys::random(), pid: sys::pid() };
    let process: &'static Process =
        sys::leak(Process { program, own }).map_err(Problem::Resources)?;
    Journal::new(&process.program).map_err(Problem::Resources)?.start(settings);
    signals::take_over_traps(trap::handle);
    process.publish();
    Ok(())
}

/// Begins to sample, just before the process starts its first thread. Until then nothing can
/// race, and watchpoints that are opened now are inherited by every thread.
pub fn begin(Process { program, own }: &'static Process, create: pacer::Create) {
    if own.has_begun.swap(true, Ordering::Relaxed) {
        return;
    }
    callers::prepare(&program.image);
    signals::blocked(|| {
        let Ok(mut journal) = Journal::new(program) else { return };
        // The pacer starts before the watchpoints are opened, and so does not inherit them.
        let Ok(breakpoints) = pacer::spawn(create).and_then(|()| Breakpoints::new(&program.image))
        else {
            return journal.stop(reason::RESOURCES);
        };
        if let Ok(sampler) = sys::leak(Sampler::new(program, journal, breakpoints)) {
            own.sampler.with(|slot| slot.insert(sampler).begin());
        }
    });
}

/// Runs as a thread ends, which is a release. Its watches point to its clock, so they end too.
extern "C" fn on_thread_exit(_: *mut c_void) {
    thread::tick();
    thread::current().is_ending.set(true);
    if let Some(process) = Process::get() {
        signals::blocked(|| process.with_sampler(|sampler| sampler.forget(thread::current())));
    }
}

/// The value of a variable, unless it is empty or the program has raised privileges.
fn variable(name: &CStr) -> Option<&'static CStr> {
    // SAFETY: the program has no other thread yet, and the value is used or copied at once.
    unsafe {
        let value = libc::getenv(name.as_ptr());
        let is_usable = !value.is_null() && *value != 0 && libc::getauxval(libc::AT_SECURE) == 0;
        is_usable.then(|| CStr::from_ptr(value))
    }
}
