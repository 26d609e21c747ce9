//! However the command is stopped, no worker outlives it, and nothing is left half written.

use std::fs;
use std::io::{BufRead, BufReader, Read};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Output, Stdio};

use racefuzz_report::Kind;

use crate::support::{
    Endless, Exit, Outcome, Project, children_of, finding, parent_if_running, wait_until,
};

/// Sends `signal` to a search that has reported one test's bug and is busy with a clean test.
/// Returns what came of it, and the workers that it had.
fn stop_with(signal: i32) -> (Outcome, Vec<u32>) {
    let mut search = Project::specimens()
        .racefuzz("test counter::loses_an_update pool::many_jobs --seed 1 --runs 1000000000000");
    let mut command =
        Endless(search.command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap());
    let id = command.0.id();

    let mut reader = BufReader::new(command.0.stdout.take().unwrap());
    let mut printed = String::new();
    while !printed.contains("replay:") {
        assert_ne!(reader.read_line(&mut printed).unwrap(), 0, "no finding in: {printed}");
    }
    let mut workers = Vec::new();
    wait_until("a worker has started", || {
        workers = children_of(id);
        !workers.is_empty()
    });

    // SAFETY: this only sends a signal, to our own child, which has not been waited for.
    assert_eq!(unsafe { libc::kill(id.cast_signed(), signal) }, 0);
    wait_until("the command has ended", || command.0.try_wait().unwrap().is_some());
    reader.read_to_string(&mut printed).unwrap();
    let status = command.0.wait().unwrap();
    (search.conclude(Output { status, stdout: printed.into(), stderr: Vec::new() }), workers)
}

fn have_ended(workers: &[u32]) -> bool {
    workers.iter().all(|&worker| parent_if_running(worker).is_none())
}

#[test]
fn ctrl_c_still_reports_what_was_found() {
    let (outcome, workers) = stop_with(libc::SIGINT);
    assert!(have_ended(&workers), "{workers:?} outlived the command");
    assert!(outcome.stdout.contains("result: FAILED (interrupted)"), "{outcome}");
    let report = outcome.report(Exit::Found);
    assert!(report.interrupted);
    assert!(finding(&report.tests[0], Kind::Panic).message.contains("an update was lost"));
}

#[test]
fn workers_die_with_a_killed_command() {
    let (outcome, workers) = stop_with(libc::SIGKILL);
    assert_eq!(outcome.json, None, "no report is better than half of one");
    wait_until("the workers have ended", || have_ended(&workers));
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect()
}

#[test]
fn ctrl_c_leaves_no_half_of_a_cache_to_be_trusted() {
    let cache = tempfile::tempdir().unwrap();
    let drafts = || entries(&cache.path().join("unfinished"));
    // The second command must see that the work is still to do, and clear the remains away.
    for _ in 0..2 {
        let remains = drafts();
        let mut search =
            Project::specimens().racefuzz("test --runs 1").env("RACEFUZZ_CACHE_DIR", cache.path());
        let command = search.command.stderr(Stdio::null()).process_group(0);
        // A shell's background job ignores the signal, and would pass that on.
        // SAFETY: `signal` may be called between fork and exec.
        unsafe {
            command.pre_exec(|| {
                libc::signal(libc::SIGINT, libc::SIG_DFL);
                Ok(())
            })
        };
        let mut command = Endless(command.spawn().unwrap());
        let is_under_way =
            |draft: &PathBuf| !remains.contains(draft) && draft.join("sysroot").exists();
        wait_until("`std` is being instrumented", || drafts().iter().any(is_under_way));
        // SAFETY: this only sends a signal, to the group that our own child leads, as a terminal would.
        assert_eq!(unsafe { libc::killpg(command.0.id().cast_signed(), libc::SIGINT) }, 0);
        assert!(!command.0.wait().unwrap().success());

        let is_sysroot = |path: &PathBuf| path.to_string_lossy().contains("/sysroot-");
        assert!(!entries(cache.path()).iter().any(is_sysroot), "the next command would trust it");
        assert!(!remains.iter().any(|draft| draft.join("sysroot").exists()));
    }
}
