//! Runs the program with its sampler switched on.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus};
use std::time::{Duration, Instant};
use std::{io, thread};

use racefuzz_sampler::settings::{LOG_VARIABLE, VARIABLES};

use super::warn;
use crate::build::{self, Artifact};
use crate::error::Error;
use crate::interrupt;

/// After an interrupt, how long the program gets to end before it is told to, and then before it is
/// killed. Ctrl-C reaches it by itself, but a signal to this command alone does not.
const GRACE: [(Duration, i32); 2] =
    [(Duration::from_secs(1), libc::SIGTERM), (Duration::from_secs(10), libc::SIGKILL)];

/// What has come of running the program.
pub struct Runs {
    pub log: PathBuf,
    pub have_succeeded: bool,
}

/// Runs it `runs` times with our standard streams, into a new log.
pub fn run(artifact: &Artifact, arguments: &[OsString], runs: u64) -> Result<Runs, Error> {
    let log = new_log(&artifact.executable)?;
    interrupt::catch()?;
    let executable = artifact.executable.display();
    build::status("Sampling", &format!("`{executable}` into `{}`", log.display()));

    let mut have_succeeded = true;
    for _ in (0..runs).take_while(|_| !interrupt::requested()) {
        let status = command(artifact, &log).args(arguments).spawn().and_then(wait);
        let status = status.map_err(build::Error::file("run", &artifact.executable))?;
        if !status.success() {
            warn(&format!("the program ended with {status}"));
            have_succeeded = false;
        }
    }
    Ok(Runs { log, have_succeeded })
}

fn command(artifact: &Artifact, log: &Path) -> Command {
    // Another command may have built it anew, with other settings.
    let mut command = artifact.command(&artifact.pin.with_path(Path::to_owned));
    command.env(OsStr::from_bytes(LOG_VARIABLE.to_bytes()), log);
    // The executable has the command line's settings.
    for (name, _) in VARIABLES {
        command.env_remove(OsStr::from_bytes(name.to_bytes()));
    }
    command
}

/// An empty file beside the executable, which no other command is writing.
fn new_log(executable: &Path) -> Result<PathBuf, Error> {
    let folder = executable.with_file_name("");
    let mut prefix = executable.file_name().unwrap_or_default().to_owned();
    prefix.push("-");
    let file = tempfile::Builder::new().prefix(&prefix).suffix(".log").tempfile_in(&folder);
    file.and_then(|file| Ok(file.into_temp_path().keep()?))
        .map_err(|cause| Error::Write { path: folder, cause })
}

fn wait(mut child: Child) -> io::Result<ExitStatus> {
    let (mut steps, mut since) = (GRACE.into_iter().peekable(), None);
    loop {
        if let Some(status) = child.try_wait()? {
            return Ok(status);
        }
        if interrupt::requested() {
            let waited = since.get_or_insert_with(Instant::now).elapsed();
            if let Some((_, signal)) = steps.next_if(|&(grace, _)| waited >= grace) {
                // SAFETY: the child has not been reaped, so its id is still its own.
                unsafe { libc::kill(child.id().cast_signed(), signal) };
            }
        }
        thread::sleep(Duration::from_millis(20));
    }
}
