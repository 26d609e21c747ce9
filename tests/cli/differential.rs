//! The runtime's model of Linux and glibc against the real ones.
//!
//! Each program in `targets/c/differential` is built twice. The plain build says what each call
//! gives, and the instrumented one must get the same under every schedule that is tried.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use racefuzz_report::Status;

use crate::support::{Bench, Exit};

const RUNS: u64 = 12;

fn compare(name: &str) {
    let (bench, source) = (Bench::new(), format!("differential/{name}.c"));
    let [plain, report] = ["plain", "report.json"].map(|file| bench.path(file));
    let mut compile = Command::new("cc");
    compile.args([&source, "-pthread", "-lstdc++", "-o", &plain]).current_dir(Bench::sources());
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
    clocks files futexes ids multiplexing scheduling signals sockets timers
    pthread_c11 pthread_endings pthread_guards pthread_locks pthread_mutexes pthread_threads
    pthread_waits
}

#[test]
fn every_program_is_compared() {
    for entry in Bench::sources().join("differential").read_dir().unwrap() {
        let file = entry.unwrap().file_name().into_string().unwrap();
        let program = file.strip_suffix(".c");
        assert!(program.is_none_or(|name| PROGRAMS.contains(&name)), "{file} has no test");
    }
}

/// The symbol that a line of the runtime's source replaces or exports, if any.
fn defined_symbol(line: &str) -> Option<&str> {
    let line = line.trim();
    let routed = line.strip_prefix("replace!(@route ");
    let entry = routed.or((line.contains(" => ") && line.ends_with(';')).then_some(line))?;
    let symbol =
        entry.trim_start_matches('"').split(|c: char| !c.is_alphanumeric() && c != '_').next()?;
    (!["", "stub", "replace"].contains(&symbol)).then_some(symbol)
}

#[test]
fn every_replaced_function_of_threads_is_called() {
    let assembly = |name: &&str| {
        let mut compile = Command::new("cc");
        compile.args(["-S", "-o", "-", &format!("differential/{name}.c")]);
        String::from_utf8(compile.current_dir(Bench::sources()).output().unwrap().stdout).unwrap()
    };
    let assembly: String =
        PROGRAMS.iter().filter(|it| it.starts_with("pthread")).map(assembly).collect();
    let hooks =
        Bench::sources().join("../../harness/runtime/src/hooks/pthread").read_dir().unwrap();
    let source: String =
        hooks.map(|file| std::fs::read_to_string(file.unwrap().path()).unwrap()).collect();
    let symbols: Vec<_> = source.lines().filter_map(defined_symbol).collect();
    assert!(symbols.len() > 80, "{symbols:?}");
    let is_called = |symbol: &&str| assembly.contains(&format!("call\t{symbol}@"));
    assert_eq!(Vec::from_iter(symbols.into_iter().filter(|it| !is_called(it))), [""; 0]);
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

/// The text of every file below `folder`.
fn text_below(folder: &Path) -> String {
    let text = |path: PathBuf| match path.is_dir() {
        true => text_below(&path),
        false => fs::read_to_string(path).unwrap(),
    };
    folder.read_dir().unwrap().map(|entry| text(entry.unwrap().path())).collect()
}

#[test]
fn every_system_call_that_the_model_names_is_compared_or_seen_to_be_refused() {
    /// libc makes these by other names, or when a program ends.
    const MADE_BY_LIBC: [(&str, &str); 3] =
        [("prlimit64", "prlimit"), ("rt_sigreturn", "raise"), ("exit_group", "_exit")];
    let kernel = Path::new(env!("CARGO_MANIFEST_DIR")).join("../runtime/src/kernel");
    // That file only sorts the calls that are passed on by what they leave behind.
    let passed_on = fs::read_to_string(kernel.join("effects.rs")).unwrap();
    let model = text_below(&kernel).replace(&passed_on, "");
    let programs = text_below(&Bench::sources().join("differential"))
        + &fs::read_to_string(Bench::sources().join("failures/containment.c")).unwrap();

    let is_in_name = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let calls: BTreeSet<_> =
        model.split(|c| !is_in_name(c)).filter_map(|word| word.strip_prefix("SYS_")).collect();
    let is_made = |call: &str| {
        let function = MADE_BY_LIBC.iter().find(|pair| pair.0 == call).map_or(call, |pair| pair.1);
        let is_a_call = |(at, _)| !programs[..at].ends_with(is_in_name);
        programs.contains(&format!("SYS_{call},"))
            || programs.match_indices(&format!("{function}(")).any(is_a_call)
    };
    let missing: Vec<_> = calls.iter().filter(|call| !is_made(call)).collect();
    assert!(calls.len() > 100 && missing.is_empty(), "no program makes {missing:?}");
}
