//! `replay --gdb`: the run of a finding's counterexample, under gdb.
//!
//! gdb starts the program itself, through a shell script that gives it a worker's surroundings and
//! its messages from a file, so `run` works again and again. A Python script does the rest.

use std::ffi::{OsStr, OsString};
use std::io::ErrorKind;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::{env, fs};

use anyhow::{Context, Result, bail};
use racefuzz_core::wire::{self, CONTROL_VARIABLE, DEBUG_VARIABLE, Job};
use racefuzz_report::text;
use racefuzz_report::timeline::{Rerun, Timeline};
use serde_json::{Value, json};

use super::pool::Pool;
use super::temporary_dir::TemporaryDir;

const SCRIPT: &str = include_str!("debugger/session.py");

/// The variable that names another gdb.
const PROGRAM_VARIABLE: &str = "RACEFUZZ_GDB";

/// A gdb that is known to work.
pub struct Gdb(OsString);

impl Gdb {
    /// Checks that there is a usable gdb, so as to fail now rather than after a long build.
    pub fn find() -> Result<Self> {
        let program = env::var_os(PROGRAM_VARIABLE).filter(|it| !it.is_empty());
        let program = program.unwrap_or("gdb".into());
        let name = program.to_string_lossy().into_owned();
        let mut check = Command::new(&program);
        check.args(["-nx", "-batch", "-ex", "python import gdb.unwinder"]).stdin(Stdio::null());
        match check.output() {
            Ok(output) if output.status.success() => Ok(Self(program)),
            Ok(_) => bail!(
                "`--gdb` needs a gdb with Python, and `{name}` has none; install the full package"
            ),
            Err(error) if error.kind() == ErrorKind::NotFound => bail!(
                "`--gdb` needs gdb, and `{name}` was not found; install it, as with \
                 `apt install gdb`, or name it in {PROGRAM_VARIABLE}"
            ),
            Err(error) => Err(error).context("cannot start gdb"),
        }
    }

    /// Debugs the run of `timeline`, until the user quits. The program starts as a worker of
    /// `pool` would. It stops at each of `breaks`, and at the decisive step.
    pub fn debug(
        &self,
        pool: &Pool<'_>,
        timeline: Option<&Timeline>,
        breaks: &[u64],
        arguments: &[OsString],
    ) -> Result<()> {
        let (timeline, rerun) = (timeline.and_then(|it| Some((it, it.rerun.as_ref()?))))
            .context("there is no run to debug: the replay has no finding with a timeline")?;
        let stops = stops(timeline, rerun, breaks)?;
        self.start(pool, timeline, rerun, &stops, arguments).context("cannot start gdb")
    }

    fn start(
        &self,
        pool: &Pool<'_>,
        timeline: &Timeline,
        rerun: &Rerun,
        stops: &[Value],
        arguments: &[OsString],
    ) -> Result<()> {
        let folder = tempfile::tempdir()?;
        let [messages, wrapper, script] =
            ["messages", "start.sh", "racefuzz.py"].map(|name| folder.path().join(name));
        let mut worker = pool.command();
        let temporary_dir = TemporaryDir::give_to(&mut worker)?;
        let setup = pool.setup(temporary_dir.path());
        let jobs = [Job { plan: rerun.plan.clone(), observe: true }];
        fs::write(&messages, [setup, wire::frame(&&jobs[..])].concat())?;
        let serials: Vec<_> = stops.iter().map(|stop| stop["serial"].to_string()).collect();
        fs::write(&wrapper, start_script(&worker, &messages, &serials.join(",")))?;
        let threads: Vec<_> = timeline.threads.iter().map(|it| text::thread_name(it)).collect();
        let wrapper = String::from_utf8_lossy(&quoted(wrapper.as_os_str())).into_owned();
        let session = json!({ "stops": stops, "threads": threads, "wrapper": wrapper });
        // As a string, JSON is a Python literal too.
        let session = Value::String(session.to_string());
        fs::write(&script, format!("{SCRIPT}\nbegin(json.loads({session}))\n"))?;

        let mut gdb = Command::new(&self.0);
        gdb.args(["-q", "-iex", "set auto-load python-scripts off", "-x"]).arg(script);
        extern "C" fn leave_to_gdb(_: libc::c_int) {}
        // SAFETY: the handler does nothing. Unlike an ignored signal, gdb does not inherit it.
        unsafe { libc::signal(libc::SIGINT, leave_to_gdb as *const () as libc::sighandler_t) };
        gdb.args(arguments).arg(worker.get_program()).status()?;
        Ok(())
    }
}

/// What the script must know of each stop.
fn stops(timeline: &Timeline, rerun: &Rerun, breaks: &[u64]) -> Result<Vec<Value>> {
    let count = timeline.steps.len();
    let decisive = timeline.decisive.first().map(|&index| u64::from(index) + 1);
    let stop = |step: u64| {
        let index = (step as usize).wrapping_sub(1);
        let Some(taken) = timeline.steps.get(index) else {
            bail!("there is no step {step}; the timeline has steps 1 to {count}");
        };
        let is_decisive = Some(step) == decisive;
        // Only at the end do all the threads of a deadlock wait.
        let at_end = is_decisive && timeline.waits.iter().any(|it| it.place == taken.place);
        let at = timeline.location(taken.place);
        Ok(json!({
            "serial": if at_end { u64::MAX } else { rerun.serials[index] },
            "step": step,
            "decisive": is_decisive,
            "thread": taken.thread,
            "label": text::printable(&timeline.label(taken)),
            "file": at.path.as_deref().unwrap_or(Path::new(&at.file)).to_string_lossy(),
            "line": at.line,
            "awaits": awaits(timeline, if at_end { usize::MAX } else { index }),
        }))
    };
    let mut stops = breaks.iter().copied().chain(decisive).map(stop).collect::<Result<Vec<_>>>()?;
    if decisive.is_none() {
        stops.push(json!({ "serial": u64::MAX, "step": null, "thread": 0, "file": "", "line": 0 }));
    }
    Ok(stops)
}

/// For each thread, the `file:line` of the await at which it is suspended before the step with this
/// `index`, if it is.
fn awaits(timeline: &Timeline, index: usize) -> Vec<Option<String>> {
    let mut awaits = vec![None; timeline.threads.len()];
    for slice in timeline.slices.iter().take_while(|slice| slice.steps.start as usize <= index) {
        let place = slice.suspended_at.filter(|_| slice.steps.end as usize <= index);
        let location = place.map(|place| timeline.location(place));
        awaits[slice.thread as usize] = location.map(|at| format!("{}:{}", at.file, at.line));
    }
    awaits
}

/// A script that becomes `worker`, which gdb passes as its argument.
fn start_script(worker: &Command, messages: &Path, stops: &str) -> Vec<u8> {
    let mut script = Vec::new();
    let mut line = |words: &[&[u8]]| script.extend([&words.concat()[..], b"\n"].concat());
    if let Some(folder) = worker.get_current_dir() {
        line(&[b"cd ", &quoted(folder.as_os_str()), b" || exit"]);
    }
    // A shell cannot hold every variable that cargo sets, such as one named after a binary.
    let is_plain =
        |name: &OsStr| name.as_bytes().iter().all(|&c| c.is_ascii_alphanumeric() || c == b'_');
    for (name, value) in worker.get_envs().filter(|(name, _)| is_plain(name)) {
        match value {
            Some(value) => line(&[b"export ", name.as_bytes(), b"=", &quoted(value)]),
            None => line(&[b"unset ", name.as_bytes()]),
        }
    }
    line(&[b"export ", CONTROL_VARIABLE.to_bytes(), b"=1"]);
    line(&[b"export ", DEBUG_VARIABLE.to_bytes(), b"=", stops.as_bytes()]);
    let arguments = Vec::from_iter(worker.get_args().map(quoted)).join(&b' ');
    line(&[b"exec \"$1\" ", &arguments, b" >/dev/null <", &quoted(messages.as_os_str())]);
    script
}

fn quoted(word: &OsStr) -> Vec<u8> {
    // No argument, path or variable has a null byte, which is all that cannot be quoted.
    shlex::bytes::try_quote(word.as_bytes()).unwrap_or_default().into_owned()
}
