//! Runs the program with its sampler switched on.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus};
use std::time::{Duration, Instant};
use std::{io, thread};

use anyhow::{Context, Result};
use racefuzz_sampler::settings::{LOG_VARIABLE, VARIABLES};
use rustix::process::{Pid, Signal, kill_process};

use crate::build::Artifact;
use crate::error::{FileError, could_not};
use crate::interrupt;
use crate::output::{status, warn};

/// After an interrupt, how long the program gets to end before it is told to, and then before it is
/// killed. Ctrl-C reaches it by itself, but a signal to this command alone does not.
const GRACE: [(Duration, Signal); 2] =
    [(Duration::from_secs(1), Signal::TERM), (Duration::from_secs(10), Signal::KILL)];

/// What has come of running the program.
pub struct Runs {
    pub log: PathBuf,
    pub have_succeeded: bool,
}

/// Runs the program `runs` times with our standard streams, into a new log.
pub fn run(artifact: &Artifact, arguments: &[OsString], runs: u64) -> Result<Runs> {
    let log = new_log(&artifact.executable)?;
    interrupt::catch()?;
    let executable = artifact.executable.display();
    status("Sampling", &format!("`{executable}` into `{}`", log.display()));

    let mut have_succeeded = true;
    for _ in (0..runs).take_while(|_| !interrupt::requested()) {
        let status = command(artifact, &log).args(arguments).spawn().and_then(wait);
        let status = status.with_context(could_not("run", &artifact.executable))?;
        if !status.success() {
            warn(&format!("the program ended with {status}"));
            have_succeeded = false;
        }
    }
    Ok(Runs { log, have_succeeded })
}

fn command(artifact: &Artifact, log: &Path) -> Command {
    // Another command may have rebuilt the executable, with other settings.
    let mut command = artifact.command(&artifact.pin.with_path(Path::to_owned));
    command.env(OsStr::from_bytes(LOG_VARIABLE.to_bytes()), log);
    // The executable has the command line's settings.
    for (name, _) in VARIABLES {
        command.env_remove(OsStr::from_bytes(name.to_bytes()));
    }
    command
}

/// An empty file beside the executable, which no other command is writing.
fn new_log(executable: &Path) -> Result<PathBuf> {
    let folder = executable.with_file_name("");
    let mut prefix = executable.file_name().unwrap_or_default().to_owned();
    prefix.push("-");
    let file = tempfile::Builder::new().prefix(&prefix).suffix(".log").tempfile_in(&folder);
    file.and_then(|file| Ok(file.into_temp_path().keep()?))
        .map_err(|cause| FileError::Write { path: folder, cause }.into())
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
                // The child has not been reaped, so its id is still its own.
                let _ = kill_process(Pid::from_child(&child), signal);
            }
        }
        thread::sleep(Duration::from_millis(20));
    }
}
