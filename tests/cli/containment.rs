//! A run acts only on its own processes, keeps to its limits, and leaves nothing behind.

use std::fs;
use std::net::Ipv4Addr;
use std::os::unix::process::CommandExt;
use std::process::{self, Command};

use racefuzz_report::{Kind, Status, TestReport};

use crate::support::{Bench, Endless, Exit, Outcome, finding};

/// The program of `targets/c/failures/containment.c`.
struct Program {
    bench: Bench,
    path: String,
}

impl Program {
    fn new() -> Self {
        let bench = Bench::new();
        Self { path: bench.build("failures/containment.c", &["-O1", "-w"]), bench }
    }

    /// The same, linked with `failures/library.c`.
    fn with_library() -> Self {
        let bench = Bench::new();
        let [library, path] = ["libplain.so", "program"].map(|name| bench.path(name));
        let mut compile = Command::new("cc");
        compile
            .args(["-shared", "-fPIC", "failures/library.c", "-o", &library])
            .current_dir(Bench::sources());
        assert!(compile.status().unwrap().success());
        bench.succeed(&[
            "cc",
            "-w",
            "failures/containment.c",
            "-Wl,--no-as-needed",
            &library,
            "-o",
            &path,
        ]);
        Self { bench, path }
    }

    /// Fuzzes it with `flags`, and with `arguments` that are split at spaces.
    fn fuzz(&self, flags: &str, arguments: &str) -> Outcome {
        let program: Vec<_> = [&self.path[..]].into_iter().chain(arguments.split(' ')).collect();
        self.bench.on(format!("exec --seed 1 {flags}").trim_end(), &program)
    }

    #[track_caller]
    fn assert_clean(&self, runs: u64, arguments: &str) {
        let outcome = self.fuzz(&format!("--runs {runs}"), arguments);
        let test = outcome.only_test(Exit::Clean);
        assert_eq!((test.status, test.runs), (Status::Clean, runs), "{outcome}");
    }

    /// Asserts that it cannot be fuzzed, for a reason that has `phrase`.
    #[track_caller]
    fn assert_refused(&self, flags: &str, arguments: &str, phrase: &str) {
        let test = self.fuzz(&format!("--runs 5 {flags}"), arguments).only_test(Exit::NotDone);
        assert!(reason(&test).contains(phrase), "{arguments}: {test:#?}");
    }

    fn run_natively(&self, arguments: &str) {
        let outcome = self.bench.conclude(Command::new(&self.path).args(arguments.split(' ')));
        assert!(outcome.status.success(), "{outcome}");
    }

    /// What the command leaves when it has fuzzed the program, as a line of text.
    fn orphans(&self, flags: &str, which: &str) -> (String, Outcome) {
        let search =
            self.bench.command(&["exec", "--seed=1", "--runs=20", flags, "--", &self.path, which]);
        let mut counter = Command::new(&self.path);
        counter.arg("count-orphans");
        let outcome = self.bench.conclude(&mut started_by(counter, &search));
        (outcome.stdout.lines().last().unwrap_or_default().to_owned(), outcome)
    }
}

/// `starter`, with `command` as its further arguments.
fn started_by(mut starter: Command, command: &Command) -> Command {
    starter.arg(command.get_program()).args(command.get_args());
    starter.envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
    starter
}

fn reason(test: &TestReport) -> &str {
    test.reason.as_deref().unwrap_or_default()
}

#[test]
fn a_process_that_the_test_has_not_started_is_left_alone() {
    let program = Program::new();
    let mut bystander = Endless(Command::new("sleep").arg("600").process_group(0).spawn().unwrap());
    let id = bystander.0.id();
    // SAFETY: this call takes no pointers.
    let priority = || unsafe { libc::getpriority(libc::PRIO_PROCESS, id) };
    let before = priority();
    let calls =
        "kill killpg tgkill sigqueue pidfd setpriority setscheduler setaffinity prlimit setown";
    for call in calls.split(' ') {
        program.assert_refused("", &format!("{call} {id}"), "which the test has not started");
    }
    program.assert_clean(5, &format!("own-ids {id}"));
    assert_eq!((bystander.0.try_wait().unwrap(), priority()), (None, before));
}

#[test]
fn a_run_past_a_limit_is_told_which() {
    let program = Program::new();
    for (flags, which, phrase) in [
        ("--max-descriptors 100", "descriptors", "more than 100 descriptors; `--max-descriptors`"),
        ("--max-descriptors 100", "rlimit", "more than 100 descriptors; `--max-descriptors`"),
        ("--max-sockets 100", "sockets", "more than 100 sockets in one run; `--max-sockets`"),
        ("--max-memory 100", "memfd", "over 100 MiB to files in memory; `--max-memory`"),
        ("--max-memory 100", "mapped", "over 100 MiB to files in memory; `--max-memory`"),
    ] {
        program.assert_refused(flags, which, phrase);
    }
    for which in ["descriptors", "rlimit", "own-rlimit", "sockets"] {
        program.assert_clean(5, which);
    }
}

#[test]
fn too_many_processes_are_all_ended() {
    let (left, outcome) = Program::new().orphans("--max-processes=10", "processes");
    assert!(outcome.stdout.contains("over 10 processes"), "{outcome}");
    assert!(left.ends_with(" 0 survivors"), "{outcome}");
}

#[test]
fn the_processes_of_a_run_are_ended_and_reaped() {
    let (left, outcome) = Program::new().orphans("--jobs=1", "daemon");
    assert!(outcome.status.success() && left == "0 orphans, 0 survivors", "{outcome}");
}

#[test]
fn closed_connections_do_not_keep_their_ports() {
    // No other test uses this part of loopback.
    let host = Ipv4Addr::from_bits(0x7f40_0000 | process::id());
    Program::new().assert_clean(50, &format!("connections {host}"));
    let listed = format!(" {:08X}:", host.to_bits().swap_bytes());
    let sockets = fs::read_to_string("/proc/net/tcp").unwrap();
    assert_eq!(sockets.lines().filter(|line| line.contains(&listed)).count(), 0);
}

#[test]
fn shared_memory_is_removed_only_if_the_run_has_created_it() {
    let (program, key) = (Program::new(), 0x7200_0000 | process::id());
    program.assert_clean(5, &format!("objects {key}"));
    program.run_natively(&format!("objects {key}"));
    program.assert_clean(5, &format!("old-objects {key}"));
    program.run_natively(&format!("remove-objects {key}"));
}

#[test]
fn what_is_not_modelled_is_named() {
    let program = Program::new();
    for (which, phrase) in [
        ("requeue", "futex operation 3"),
        ("futex_waitv", "futex system call 449"),
        ("clock_settime", "sets the machine's clock"),
        ("settimeofday", "sets the machine's clock"),
        ("clock_adjtime", "sets the machine's clock"),
        ("profile", "an amount of processor time"),
        ("perf", "counts events in the processor"),
        ("exit", "other than by `pthread_exit`"),
        ("execveat", "by `exec`"),
        ("clone", "other than by `pthread_create`"),
        ("clone3", "other than by `pthread_create`"),
        ("io_uring", "denied `io_uring`"),
        ("stop", "stopped by signal"),
        ("pause", "only another process or a signal"),
    ] {
        program.assert_refused("", which, phrase);
    }
}

#[test]
fn the_watchdog_ends_a_call_that_blocks_and_a_loop_without_hooks() {
    let program = Program::new();
    program.assert_refused("--watchdog 1", "fifo", "blocked for 1 s in the system call `open`");
    program.assert_refused("--watchdog 1", "registers", "has run for 1 s without touching memory");
}

#[test]
fn the_watchdog_ends_a_thread_that_stays_in_a_library() {
    let test =
        Program::with_library().fuzz("--runs 1 --watchdog 1", "library").only_test(Exit::NotDone);
    assert!(reason(&test).contains("has not come back from a shared library"), "{test:#?}");
}

#[test]
fn what_a_librarys_constructor_has_set_up_stays() {
    Program::with_library().assert_clean(5, "constructor");
}

#[test]
fn each_run_gets_its_folder_and_its_standard_descriptors_anew() {
    Program::new().assert_clean(5, "surroundings");
}

#[test]
fn what_a_test_leaves_mounted_in_its_folder_is_not_removed() {
    let in_namespace = || {
        let mut command = Command::new("unshare");
        command.args(["--user", "--map-root-user", "--mount"]);
        command
    };
    if !in_namespace().arg("true").status().is_ok_and(|status| status.success()) {
        return eprintln!("SKIPPED a test: this machine allows no mount namespace");
    }
    let program = Program::new();
    let [folder, file] = ["precious", "precious/file"].map(|name| program.bench.path(name));
    fs::create_dir(&folder).and_then(|()| fs::write(&file, "kept")).unwrap();
    let search =
        program.bench.command(&["exec", "--runs=3", "--", &program.path, "mount", &folder]);
    let mut command = started_by(in_namespace(), &search);
    let outcome = program.bench.conclude(command.env("TMPDIR", program.bench.path("")));
    assert!(outcome.stdout.contains("3 runs"), "{outcome}");
    assert_eq!(fs::read_to_string(&file).unwrap(), "kept");
}

#[test]
fn a_read_that_nothing_ends_is_a_deadlock_whatever_is_closed_or_ticks() {
    let program = Program::new();
    for which in ["close-under-read", "alarm-over-deadlock"] {
        finding(&program.fuzz("--runs 5", which).only_test(Exit::Found), Kind::Deadlock);
    }
}
