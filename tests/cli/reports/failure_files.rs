//! Failure files, from a finding to its fix.

use std::collections::BTreeMap;
use std::fs;

use racefuzz_report::verification::Verdict;
use racefuzz_report::{Kind, Recurrence, Report};

use crate::support::{Exit, Outcome, Project, finding};

/// A bug for each way of forcing one: a pre-emption, a candidate hit, the trace, a cycle, a spin.
const BUGS: &str =
    "loses_an_update unguarded relaxed_flag lock_cycle lost_wakeup missed_flag use_after_free";
const SOURCES: [&str; 4] = ["src/counter.rs", "src/memory.rs", "src/races.rs", "src/stuck.rs"];

fn run(project: &Project, arguments: &str) -> Outcome {
    project.racefuzz_with_failure_files(arguments).run()
}

/// Each failure file's text, by its path.
fn saved(project: &Project) -> BTreeMap<String, String> {
    let folder = project
        .write("Cargo.lock", project.read("Cargo.lock"))
        .with_file_name("racefuzz-regressions");
    let names = fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().file_name());
    let paths = names.map(|name| format!("racefuzz-regressions/{}", name.display()));
    paths.map(|path| (path.clone(), project.read(path))).collect()
}

fn edit(project: &Project, file: &str, old: &str, new: &str) {
    let text = project.read(file);
    assert!(text.contains(old), "{file} lacks `{old}`");
    project.write(file, text.replace(old, new));
}

fn verdicts(report: &Report) -> Vec<(&str, Recurrence)> {
    let tried =
        report.tests.iter().flat_map(|test| test.regressions.iter().map(move |it| (test, it)));
    tried.map(|(test, it)| (test.name.rsplit("::").next().unwrap(), it.verdict)).collect()
}

#[test]
fn a_failure_outlives_edits_and_tells_of_its_fix() {
    let origin = Project::specimens().copy();
    let search = |project, more: &str| run(project, &format!("test {BUGS} {more}"));
    let _ = search(&origin, "--seed 1 --runs 500 --no-save").report(Exit::Found);
    assert_eq!(saved(&origin), BTreeMap::new());
    // Some come by chance, with no candidate that names their statements.
    let by_chance =
        "test loses_an_update lock_cycle lost_wakeup --seed 1 --runs 500 --strategy random";
    let _ = run(&origin, by_chance).report(Exit::Found);
    let first = search(&origin, "--seed 1 --runs 500");
    let files = saved(&origin);
    let report = first.report(Exit::Found);
    let named: Vec<_> =
        report.tests.iter().flat_map(|test| &test.findings).map(|it| &it.file).collect();
    assert!(named.iter().all(|file| files.contains_key(file.as_ref().unwrap())), "{first}");
    assert!(named.len() == files.len() && files.len() >= 7, "{first}");
    // Found afresh, and under other schedules, they are still the same bugs.
    let again = search(&origin, "--seed 2 --runs 500 --no-regressions");
    assert!(again.stdout.contains("already saved as"), "{again}");
    assert_eq!(saved(&origin), files);

    let moved = origin.copy();
    files.iter().for_each(|(path, text)| _ = moved.write(path, text));
    for file in SOURCES {
        edit(&moved, file, ";\n", ";\n// A comment.\n");
    }
    edit(&moved, "src/lib.rs", "first.1)", "|| { chore(); first.1(); chore() })");
    edit(&moved, "src/lib.rs", "second.1)", "|| { chore(); chore(); second.1() })");
    let chore = "static CHORES: std::sync::Mutex<u8> = std::sync::Mutex::new(0);
        fn chore() { *CHORES.lock().unwrap() += 1; }\n/// Runs";
    edit(&moved, "src/lib.rs", "/// Runs", chore);
    edit(&moved, "src/counter.rs", "count.store(stale", "crate::chore();\ncount.store(stale");
    let outcome = search(&moved, "--seed 1 --runs 1");
    let report = outcome.report(Exit::Found);
    let tried = verdicts(&report);
    assert_eq!(tried.len(), files.len());
    assert!(tried.iter().all(|&(_, verdict)| verdict == Recurrence::Reproduced), "{outcome}");
    assert_eq!(saved(&moved), files);

    let file = |test| files.keys().find(|path| path.contains(test)).unwrap();
    let replay = |test| run(&moved, &format!("replay {}", file(test)));
    let test = replay("lock_cycle").only_test(Exit::Found);
    let seed = &finding(&test, Kind::Deadlock).seed;
    finding(&run(&moved, &format!("replay {seed}")).only_test(Exit::Found), Kind::Deadlock);

    let verify = |test| run(&moved, &format!("verify --runs 5000 --from {}", file(test)));
    let unfixed = verify("loses_an_update").only_test(Exit::Found);
    assert_eq!((unfixed.verdict, unfixed.runs), (Some(Verdict::Insufficient), 1));

    // One fix keeps its lines, one edits a line, and one replaces them.
    let one_at_a_time = "static DESK: Mutex<()> = Mutex::new(());\n#[test]\nfn lock_cycle";
    edit(&moved, "src/stuck.rs", "#[test]\nfn lock_cycle", one_at_a_time);
    for closure in ["let write = || {", "let draw = || {"] {
        edit(&moved, "src/stuck.rs", closure, &format!("{closure}\nlet _desk = DESK.lock();"));
    }
    edit(&moved, "src/races.rs", "store(true, Relaxed)", "store(true, SeqCst)");
    edit(&moved, "src/counter.rs", "let stale = count.load(SeqCst);", "");
    edit(
        &moved,
        "src/counter.rs",
        "count.store(stale + 1, SeqCst);",
        "count.fetch_add(1, SeqCst);",
    );
    assert_eq!(verify("lock_cycle").only_test(Exit::Clean).verdict, Some(Verdict::Verified));
    let fixed = run(&moved, "test loses_an_update relaxed_flag lock_cycle --seed 1 --runs 20");
    let expected = [
        ("loses_an_update", Recurrence::Gone),
        ("relaxed_flag", Recurrence::Tried),
        ("lock_cycle", Recurrence::Tried),
    ];
    assert_eq!(verdicts(&fixed.report(Exit::Clean)), expected, "{fixed}");
    for phrase in [
        "the race at src/stuck.rs:",
        "was tried",
        "`count.store(stale + 1, SeqCst);` of",
        "is gone",
    ] {
        assert!(fixed.stdout.contains(phrase), "{phrase}\n{fixed}");
    }
    let _ = replay("lock_cycle").report(Exit::Clean);
    let _ = replay("loses_an_update").report(Exit::NotDone);

    let (path, text) = (file("unguarded"), &files[file("unguarded")]);
    for (damaged, cause) in [
        (text[..text.len() / 2].to_owned(), "cut off"),
        (text.replace("version: 1", "version: 2"), "update racefuzz"),
        (text.replace("meeting:", "meating:"), "unknown key `meating`"),
    ] {
        moved.write(path, &damaged);
        replay("unguarded").assert_refused(&[path, cause]);
        run(&moved, "test retries --runs 1").assert_refused(&[path, cause, "--no-regressions"]);
        assert_eq!(moved.read(path), damaged);
    }
    moved.write(path, text.replace("races::unguarded", "races::renamed"));
    replay("unguarded").assert_refused(&["`races::renamed`"]);
}
