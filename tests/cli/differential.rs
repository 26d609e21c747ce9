//! The runtime's model of Linux and glibc against the real ones.
//!
//! Each program in `targets/c/differential` is built twice. The plain build says what each call
//! gives, and the instrumented one must get the same under every schedule that is tried.

use std::process::Command;

use racefuzz::report::Status;

use crate::support::{Bench, Exit};

const RUNS: u64 = 12;

fn compare(name: &str) {
    let (bench, source) = (Bench::new(), format!("differential/{name}.c"));
    let [plain, report] = ["plain", "report.json"].map(|file| bench.path(file));
    let mut compile = Command::new("cc");
    compile.args([&source, "-pthread", "-o", &plain]).current_dir(Bench::sources());
    let compiled = bench.conclude(&mut compile);
    assert!(compiled.status.success(), "{compiled}");
    let native = bench.conclude(Command::new(&plain).env("TMPDIR", bench.path("")));
    assert!(native.status.success() && !native.stdout.is_empty(), "{native}");

    let (program, runs) = (bench.build(&source, &[]), RUNS.to_string());
    let search = ["exec", "--seed=1", "--runs", &runs, "--json", &report, "--", &program];
    let outcome = bench.conclude(bench.command(&search).env("EXPECTED", &native.stdout));
    let test = outcome.only_test(Exit::Clean);
    assert_eq!((test.status, test.runs, test.cut_short), (Status::Clean, RUNS, 0), "{outcome}");
}

/// Defines a test for each program.
macro_rules! programs {
    ($($name:ident)*) => {
        const PROGRAMS: &[&str] = &[$(stringify!($name)),*];
        $(
            #[test]
            fn $name() {
                compare(stringify!($name));
            }
        )*
    };
}

programs! {
    scheduling
}

#[test]
fn every_program_is_compared() {
    for entry in Bench::sources().join("differential").read_dir().unwrap() {
        let file = entry.unwrap().file_name().into_string().unwrap();
        let program = file.strip_suffix(".c");
        assert!(program.is_none_or(|name| PROGRAMS.contains(&name)), "{file} has no test");
    }
}

#[test]
fn a_difference_fails() {
    let bench = Bench::new();
    let program = bench.build("differential/scheduling.c", &[]);
    let mut search = bench.command(&["exec", "--runs=1", "--", &program]);
    let outcome = bench.conclude(search.env("EXPECTED", "1: something else = 0\n"));
    assert_eq!(outcome.status.code(), Some(Exit::Found as i32), "{outcome}");
    assert!(outcome.stdout.contains("natively:      1: something else = 0"), "{outcome}");
}
