//! Workers that die, disks that fill, and commands that run side by side.

use std::fs;
use std::process::Stdio;

use racefuzz_report::{Report, Status};

use crate::support::{Endless, Exit, Project, children_of, wait_until};

fn warns(report: &Report, phrase: &str) -> bool {
    report.warnings.iter().any(|warning| warning.contains(phrase))
}

#[test]
fn a_killed_worker_costs_its_run_only() {
    let with = |jobs| {
        let search = format!("killed_under_some --runs 80 --strategy random --jobs {jobs}");
        let report = Project::workspace().fuzz(&search).report(Exit::NotDone);
        assert!(warns(&report, "SIGKILL"), "{report:#?}");
        (report.tests[0].runs, report.tests[0].cut_short)
    };
    let (runs, cut_short) = with(1);
    assert!(runs == 80 && (1..40).contains(&cut_short), "{cut_short} of {runs}");
    assert_eq!(with(3), (runs, cut_short));
}

#[test]
fn a_test_that_keeps_losing_its_worker_is_inconclusive() {
    let outcome =
        Project::workspace().fuzz("killed_always fills_memory --runs 99 --max-memory 100");
    let tests = outcome.report(Exit::NotDone).tests;
    assert_eq!(tests.len(), 2);
    for (test, cause) in tests.iter().zip(["over 100 MiB", "SIGKILL"]) {
        assert_eq!((test.status, test.runs, test.cut_short), (Status::Inconclusive, 4, 4));
        assert!(test.reason.as_ref().unwrap().contains(cause), "{test:#?}");
    }
}

/// Runs `cargo racefuzz` with no room for a file of more than `blocks` times 512 bytes. To the
/// writer that is like a full disk.
fn with_full_disk(project: &Project, blocks: u32, arguments: &str) -> std::process::Command {
    let mut command = project.command("sh");
    let script = format!("trap '' XFSZ; ulimit -f {blocks}; exec \"$0\" {arguments} \"$@\"");
    command.args(["-c", &script, env!("CARGO_BIN_EXE_cargo-racefuzz")]);
    command
}

#[test]
fn output_takes_no_room() {
    let project = Project::workspace();
    project.fuzz("few_interleavings --runs 1").report(Exit::Clean);
    let output = with_full_disk(&project, 20_000, "test prints_a_lot --runs 2").output().unwrap();
    let printed = String::from_utf8_lossy(&output.stdout);
    assert!(printed.contains("prints_a_lot ... ok (2 runs") && printed.len() < 1000, "{output:?}");
}

#[test]
fn a_full_disk_leaves_the_old_report() {
    let folder = Project::empty();
    let search = Project::workspace().fuzz("lost_update --runs 100");
    folder.write("shard.json", search.json.unwrap());
    let report = folder.write("out/report.json", "old");
    let output =
        with_full_disk(&folder, 1, "merge shard.json --json out/report.json").output().unwrap();
    assert_eq!(output.status.code(), Some(Exit::NotDone as i32));
    assert!(String::from_utf8_lossy(&output.stderr).contains("cannot write `out/report.json`"));
    assert_eq!(folder.read("out/report.json"), "old");
    assert_eq!(fs::read_dir(report.parent().unwrap()).unwrap().count(), 1, "a draft is left");
}

#[test]
fn two_results_cannot_share_a_file() {
    let folder = Project::empty();
    folder.write("old", "kept");
    for flags in
        ["--json old --junit old", "--json new --html a/../new", "--json new --save-candidates new"]
    {
        folder.racefuzz(&format!("test {flags}")).run().assert_refused(&["named for two results"]);
    }
    assert_eq!(folder.read("old"), "kept");
    let devices = folder.racefuzz("test --json /dev/null --junit /dev/null").run();
    devices.assert_refused(&["Cargo.toml"]);
}

#[test]
fn a_full_disk_leaves_no_damaged_cache() {
    let (project, cache) = (Project::specimens().copy(), tempfile::tempdir().unwrap());
    let refused = |blocks, culprit: &str| {
        let mut command = with_full_disk(&project, blocks, "test --runs 1");
        let output = command.env("RACEFUZZ_CACHE_DIR", cache.path()).output().unwrap();
        assert_eq!(output.status.code(), Some(Exit::NotDone as i32), "{output:?}");
        assert!(String::from_utf8_lossy(&output.stderr).contains(culprit), "{output:?}");
    };
    project.fuzz("retries --runs 5").report(Exit::Clean);
    let removed = project.command("rm").args(["-r", "target/racefuzz/runtime"]).status();
    assert!(removed.unwrap().success());
    refused(100, "libracefuzz_runtime.so");
    project.fuzz("retries --runs 5").report(Exit::Clean);

    refused(100, "unfinished");
    let entries = fs::read_dir(cache.path()).unwrap().map(|entry| entry.unwrap().file_name());
    let sysroots = entries.filter(|name| name.to_string_lossy().starts_with("sysroot-"));
    assert_eq!(sysroots.count(), 0, "the next command would trust it");
}

#[test]
fn a_command_keeps_its_build_while_another_replaces_it() {
    let project = Project::specimens().copy();
    let source = |body: &str| {
        let wait =
            "(0_u64..).map(std::hint::black_box).find(|_| std::fs::exists(\"go\").unwrap());";
        format!("#[test] fn first() {{ {wait} }} #[test] fn second() {{ {body} }}")
    };
    project.write("src/lib.rs", source("panic!(\"the old build\")"));
    let mut search = project.racefuzz("test --runs 1 --jobs 1 --max-steps 1000000000000");
    let mut old =
        Endless(search.command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap());
    let is_first = |worker: &u32| {
        fs::read(format!("/proc/{worker}/cmdline")).is_ok_and(|line| line.ends_with(b"first\0"))
    };
    let mut workers = Vec::new();
    wait_until("the first test runs", || {
        workers = children_of(old.0.id());
        workers.iter().any(is_first)
    });

    let signal = |signal| {
        // SAFETY: this only sends a signal, to our own child, which has not been waited for.
        assert_eq!(unsafe { libc::kill(old.0.id().cast_signed(), signal) }, 0);
    };
    signal(libc::SIGSTOP);
    project.write("go", "");
    project.write("src/lib.rs", source("panic!(\"the new build\")"));
    let new = project.fuzz("second --runs 1").only_test(Exit::Found);
    assert!(new.findings[0].message.contains("the new build"), "{new:#?}");
    signal(libc::SIGCONT);

    let status = old.0.wait().unwrap();
    let old =
        search.conclude(std::process::Output { status, stdout: Vec::new(), stderr: Vec::new() });
    let second = old.report(Exit::Found).tests.pop().unwrap();
    assert!(second.findings[0].message.contains("the old build"), "{second:#?}");
}

#[test]
fn commands_with_different_features_run_side_by_side() {
    let builds = std::thread::scope(|scope| {
        let program = |flags: &'static str| {
            scope.spawn(move || {
                let search = format!("run --seed 1 --runs 500 --keep-going -p app {flags}");
                Project::workspace().racefuzz(&search).run().only_test(Exit::Found)
            })
        };
        [program(""), program("--features other")].map(|thread| thread.join().unwrap())
    });
    let says_other = builds.map(|test| test.findings[0].output.contains("the other build"));
    assert_eq!(says_other, [false, true]);
}
