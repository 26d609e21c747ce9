//! The command fits in with the user's cargo set-up, shell and scripts.

use serde_json::Value;

use crate::support::{Exit, Project};

#[test]
fn neither_build_disturbs_the_other() {
    let project = Project::specimens().copy();
    let cargo_compiles = || {
        let output = project.command(env!("CARGO")).args(["test", "--no-run"]).output().unwrap();
        let progress = String::from_utf8(output.stderr).unwrap();
        assert!(output.status.success(), "{progress}");
        progress.contains("Compiling")
    };
    let racefuzz_compiles = || {
        let outcome = project.fuzz("retries --runs 5");
        outcome.report(Exit::Clean);
        outcome.stderr.contains("Compiling")
    };
    assert!(cargo_compiles());
    assert!(racefuzz_compiles());
    assert!(!cargo_compiles());
    assert!(!racefuzz_compiles());
}

#[test]
fn results_go_to_stdout_and_progress_to_stderr() {
    let search = Project::specimens().racefuzz("test loses_an_update --seed 1 --runs 200");
    let outcome = search.env("TERM", "xterm-256color").run();
    let (stdout, stderr) = (&outcome.stdout, &outcome.stderr);
    for result in ["test counter::loses_an_update ... FAILED", "error[panic]", "result: FAILED"] {
        assert!(stdout.contains(result) && !stderr.contains(result), "{result}\n{outcome}");
    }
    for progress in ["Finished", "Fuzzing 1 test"] {
        assert!(stderr.contains(progress) && !stdout.contains(progress), "{progress}\n{outcome}");
    }
    assert!(!stdout.contains('\x1b') && !stderr.contains('\x1b'), "a pipe got escape codes");
}

/// The other tests read reports with the types that wrote them, and would not notice a new name.
#[test]
fn the_json_report_keeps_its_spelling() {
    let specimens = Project::specimens();
    let json = specimens.fuzz("races::unguarded --runs 200").json.unwrap();
    let report: Value = serde_json::from_str(&json).unwrap();
    let (test, finding) = (&report["tests"][0], &report["tests"][0]["findings"][0]);
    assert_eq!(report["version"], 1);
    assert_eq!(test["status"], "findings");
    assert_eq!(finding["kind"], "data-race");
    for (object, keys) in [
        (test, "name reason runs cut_short steps seconds warnings"),
        (&test["candidates"], "predicted confirmed"),
        (finding, "message seed first_run schedule"),
        (&finding["sites"][0], "thread access function file line"),
    ] {
        for key in keys.split(' ') {
            assert!(object.get(key).is_some(), "no `{key}` in {object:#}");
        }
    }
}

#[test]
fn a_program_ignores_broken_pipes_anew_in_each_run_and_needs_no_fork_for_that() {
    let project = Project::specimens().copy();
    let source = r#"
        use std::io::{ErrorKind, Write};

        unsafe extern "C" {
            safe fn signal(number: i32, handler: usize) -> usize;
        }

        extern "C" fn before_std() {
            assert_eq!(signal(13, 1), 0, "SIGPIPE is still ignored");
        }

        #[used]
        #[unsafe(link_section = ".init_array")]
        static CONSTRUCTOR: extern "C" fn() = before_std;

        fn main() {
            let mut writer = std::io::pipe().unwrap().1;
            let written = std::thread::spawn(move || writer.write(b"x")).join().unwrap();
            assert_eq!(written.unwrap_err().kind(), ErrorKind::BrokenPipe);
            // A run that has moved to another process is still told the id of the first.
            let real = std::fs::read_link("/proc/self").unwrap();
            assert_eq!(real.to_str(), Some(&std::process::id().to_string()[..]));
        }
    "#;
    project.write("src/lib.rs", "");
    project.write("src/main.rs", source);
    assert_eq!(project.racefuzz("run --seed 1 --runs 5").run().only_test(Exit::Clean).runs, 5);
}

#[test]
fn a_ci_line_keeps_the_flags_of_cargo_test() {
    let flags = "retries --runs 5 --no-fail-fast -- --nocapture --test-threads=1";
    let search = Project::specimens().racefuzz(&format!("test {flags}"));
    assert_eq!(search.run().only_test(Exit::Clean).runs, 5);
}

#[test]
fn members_with_targets_of_one_name_are_told_apart() {
    let project = Project::empty();
    project.write("Cargo.toml", "workspace = { members = ['p', 'q'], resolver = '3' }");
    for (member, is_right) in [("p", false), ("q", true)] {
        let manifest = format!("package = {{ name = '{member}', edition = '2024' }}");
        project.write(format!("{member}/Cargo.toml"), manifest);
        let test = format!("std::thread::spawn(|| assert!({is_right})).join().unwrap()");
        project.write(format!("{member}/tests/it.rs"), format!("#[test] fn t() {{ {test} }}"));
    }
    assert!(
        project
            .command(env!("CARGO"))
            .args(["generate-lockfile", "-q"])
            .status()
            .unwrap()
            .success()
    );
    for saved in [0, 1] {
        let outcome =
            project.racefuzz_with_failure_files("test --workspace --seed 1 --runs 5").run();
        let tests = outcome.report(Exit::Found).tests;
        let tried: Vec<_> = tests.iter().map(|it| (&it.target[..], it.regressions.len())).collect();
        assert_eq!(tried, [("it (test in p)", saved), ("it (test in q)", 0)]);
    }
}
