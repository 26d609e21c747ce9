//! Findings that need a stale read or a spurious event: their reports, their files and their fixes.

use racefuzz_report::verification::Verdict;
use racefuzz_report::{FixStatus, Need, OrderingChange, Recurrence, Status};
use serde_json::Value;

use crate::reports::{LIKELY_CAUSE, assert_snapshot};
use crate::support::{Exit, Project};

const SOURCE: &str = "src/weak.rs";
const MESSAGE_PASSING: &str = "weak::message_passing";

/// `source` with `changes` made as a user would. Each is to the last such ordering in its line's code.
fn apply(source: &str, changes: &[&OrderingChange]) -> String {
    let edit = |(number, line): (u32, &str)| {
        let Some(change) = changes.iter().find(|it| it.location.line == number) else {
            return format!("{line}\n");
        };
        let (code, from) = (line.split("//").next().unwrap(), format!("{:?}", change.from));
        let (before, after) = code.rsplit_once(&from).or(code.rsplit_once("ordering")).unwrap();
        format!("{before}{:?}{after}\n", change.to)
    };
    (1..).zip(source.lines()).map(edit).collect()
}

#[test]
fn each_proposed_fix_is_the_least_and_mends_its_test() {
    let project = Project::orderings().copy();
    let tests = "weak:: --skip lost_update";
    let report = project.fuzz(&format!("{tests} --runs 200")).report(Exit::Found);
    let fixes = report.tests.iter().map(|test| test.findings[0].fix.as_ref().unwrap());
    assert!(fixes.clone().all(|fix| fix.status == FixStatus::Verified), "{report:#?}");
    let mut changes: Vec<_> = fixes.flat_map(|fix| &fix.changes).collect();
    changes.sort_by_key(|change| change.location.line);

    let source = project.read(SOURCE);
    let needed = (1..)
        .zip(source.lines())
        .filter_map(|(number, line)| Some((number, line.split_once("// Needs ")?.1.to_owned())));
    let proposed = changes.iter().map(|it| (it.location.line, format!("{:?}.", it.to)));
    assert_eq!(Vec::from_iter(proposed), Vec::from_iter(needed));

    project.write(SOURCE, apply(&source, &changes));
    let mended = project.racefuzz(&format!("verify {tests} --seed 1 --runs 4000")).run();
    let mended = mended.report(Exit::Clean).tests;
    assert!(mended.iter().all(|test| test.verdict == Some(Verdict::Verified)), "{mended:#?}");
}

/// Each of these changes is one that the crate's maintainers have made, or stands for theirs.
#[test]
fn real_bugs_get_the_orderings_that_they_need() {
    for (case, expected) in [
        ("arc_swap_fallback", &["hybrid.rs:77 Load SeqCst"][..]),
        ("parking_lot_rwlock", &["raw_rwlock.rs:988 FailedExchange Acquire"]),
        ("futures_oneshot_lock", &["lock.rs:57 Update SeqCst", "lock.rs:87 Store SeqCst"]),
        ("rtrb_abandoned", &["lib.rs:693 ReferenceCount Acquire"]),
    ] {
        let outcome = Project::target(&format!("real/{case}/buggy")).fuzz("--runs 2000");
        let fix = outcome.only_test(Exit::Found).findings.remove(0).fix.unwrap();
        let words = |OrderingChange { location, operation, to, .. }: &OrderingChange| {
            let file = location.file.rsplit('/').next().unwrap();
            format!("{file}:{} {operation:?} {to:?}", location.line)
        };
        assert_eq!(Vec::from_iter(fix.changes.iter().map(words)), expected, "{outcome}");
    }
}

#[test]
fn a_stale_read_is_shown_in_every_format_and_alike_by_a_replay() {
    let (project, scratch) = (Project::orderings(), Project::empty());
    let search = project.racefuzz(&format!("test {MESSAGE_PASSING} --seed 1 --runs 200"));
    let search = search.arg("--sarif").arg(scratch.write("out.sarif", ""));
    let outcome = search.arg("--html").arg(scratch.write("out.html", "")).run();
    assert_snapshot(MESSAGE_PASSING, &outcome.stdout, &[LIKELY_CAUSE]);

    let found = outcome.only_test(Exit::Found).findings.remove(0);
    let [stale] = &found.stale_reads[..] else { panic!("{outcome}") };
    assert_eq!(found.needs, [Need::StaleRead]);
    assert_eq!((&*stale.older.value, &stale.older.store, &*stale.newer.value), ("0", &None, "7"));

    let sarif: Value = serde_json::from_str(&scratch.read("out.sarif")).unwrap();
    let related = sarif["runs"][0]["results"][0]["relatedLocations"].to_string();
    for words in
        ["and misses the newer 7", "which thread 2 misses", "with `Acquire`, not `Relaxed`"]
    {
        assert!(related.contains(words) && scratch.read("out.html").contains(words), "{words}");
    }

    let replay = project.racefuzz(&format!("replay {} --timeline", found.seed)).run();
    let again = replay.only_test(Exit::Found).findings.remove(0);
    assert_eq!((again.stale_reads, again.fix), (found.stale_reads, found.fix));
    assert_eq!(replay.stdout.matches("(stale: misses 7)").count(), 2, "{replay}");
}

#[test]
fn the_settings_narrow_the_search() {
    let statuses = |project: &Project, flags: &str| {
        let outcome = project.fuzz(&format!("message_passing lost_update --runs 100 {flags}"));
        Vec::from_iter(outcome.report(Exit::Found).tests.iter().map(|test| test.status))
    };
    let project = Project::orderings().copy();
    assert_eq!(statuses(&project, "--memory-model SC"), [Status::Findings, Status::Clean]);
    project.write("racefuzz.yaml", "tests:\n- match: weak::*\n  memory-model: sc\n");
    assert_eq!(statuses(&project, ""), [Status::Findings, Status::Clean]);
    assert_eq!(statuses(&project, "--memory-model cpp20"), [Status::Findings; 2]);
    project.fuzz("--memory-model tso").assert_refused(&["--memory-model", "cpp20, sc"]);
}

#[test]
fn a_saved_stale_read_outlives_edits_until_it_is_mended_or_doubted() {
    let project = Project::orderings().copy();
    let run = |arguments: &str| project.racefuzz_with_failure_files(arguments).run();
    let first = run(&format!("test {MESSAGE_PASSING} --seed 1 --runs 200"));
    let found = first.only_test(Exit::Found).findings.remove(0);
    let replay = format!("replay {}", found.file.unwrap());
    let verdict = |exit| run(&replay).only_test(exit).regressions[0].verdict;

    // The stale read is now the fourth atomic access of its thread, and no longer the second.
    let (source, first_load) = (project.read(SOURCE), "let is_ready = ready.load(Relaxed);");
    let twice = "ready.load(Relaxed);\n".repeat(2);
    project.write(SOURCE, source.replace(first_load, &format!("{twice}{first_load}")));
    assert_eq!(verdict(Exit::Found), Recurrence::Reproduced);

    project.write(SOURCE, apply(&source, &Vec::from_iter(&found.fix.unwrap().changes)));
    assert_eq!(verdict(Exit::Clean), Recurrence::Tried);

    let unseen = "#[test] fn unseen() { unsafe { std::arch::asm!(
        \"lock xadd [{}], {:e}\", in(reg) &mut 0u32, inout(reg) 1u32 => _) } }";
    project.write(SOURCE, source + unseen);
    let doubted = project.fuzz(&format!("{MESSAGE_PASSING} --runs 200")).only_test(Exit::Clean);
    assert_eq!(doubted.warnings[0].needs, [Need::StaleRead]);
    let certain =
        project.fuzz("lost_update --runs 200 --strategy exhaustive").only_test(Exit::Found);
    assert_eq!((&certain.findings[0].needs[..], &certain.warnings[..]), (&[][..], &[][..]));
}

#[test]
fn spurious_events_are_named_and_saved_unless_they_are_turned_off() {
    let project = Project::orderings().copy();
    let search = |flags: &str| {
        project.racefuzz_with_failure_files(&format!("test spurious:: --seed 1 {flags}")).run()
    };
    search("--runs 100 --no-spurious").report(Exit::Clean);
    let outcome = search("--runs 100");
    let calls = ["compare_exchange_weak", "signal.wait"];
    for (test, call) in outcome.report(Exit::Found).tests.iter().zip(calls) {
        let found = &test.findings[0];
        let event = &found.spurious_events[0];
        let place = format!("{}:{}", event.location.file, event.location.line);
        assert_eq!(
            (&found.needs[..], place),
            (&[Need::Spurious][..], project.locate("src/spurious.rs", call))
        );
    }
    for words in ["help: retry the exchange in a loop", "help: wait in a loop", "wakes spuriously"]
    {
        assert!(outcome.stdout.contains(words), "{outcome}");
    }

    project.write(
        "src/spurious.rs",
        format!("// Another build.\n{}", project.read("src/spurious.rs")),
    );
    let again = search("--runs 1").report(Exit::Found).tests;
    assert!(again.iter().all(|test| test.regressions[0].verdict == Recurrence::Reproduced));
}
