//! Each bug from a published crate is told in a few lines, which are those that its notes describe.

use racefuzz_report::{Finding, SegmentEvent, Shortened};

use crate::support::{Exit, Project};

/// The counterexample in a report's text, from its title on.
fn counterexample_in(report: &str) -> Vec<&str> {
    let lines = report.lines().skip_while(|line| !line.starts_with("note: how it happens"));
    lines.take_while(|line| !line.contains("= found in") && !line.contains("= output")).collect()
}

fn events(finding: &Finding) -> impl Iterator<Item = &SegmentEvent> {
    finding.counterexample.iter().flat_map(|it| &it.segments).flat_map(|segment| &segment.steps)
}

/// Whichever run finds the bug, its counterexample must have each of `lines`: the end of a
/// `file:line`, or several with `|` between them where the bug can show in several ways.
fn check(name: &str, lines: &[&str]) {
    let buggy = Project::target(&format!("real/{name}/buggy"));
    for seed in 1..=3 {
        let outcome = buggy.racefuzz(&format!("test --seed {seed} --runs 2000")).run();
        let test = outcome.only_test(Exit::Found);
        let finding = &test.findings[0];
        assert!((1..=4).contains(&finding.preemptions.unwrap_or(0)), "{outcome}");
        assert_eq!(
            finding.counterexample.as_ref().unwrap().shortened,
            Shortened::Fully,
            "{outcome}"
        );
        assert!((4..=40).contains(&counterexample_in(&outcome.stdout).len()), "{outcome}");
        let places =
            events(finding).flat_map(|event| [&event.location].into_iter().chain(&event.caller));
        let told: Vec<_> = places.map(|at| format!("{}:{}", at.file, at.line)).collect();
        for line in lines {
            let is_told = |line| told.iter().any(|place| place.ends_with(line));
            assert!(line.split('|').any(is_told), "{line} is missing\n{outcome}");
        }
        if seed == 1 {
            let replayed = buggy.racefuzz(&format!("replay {}", finding.seed)).run();
            let again = replayed.only_test(Exit::Found).findings;
            assert!(
                again.iter().any(|again| again.counterexample == finding.counterexample),
                "{replayed}"
            );
        }
    }
}

#[test]
fn async_channel_weak() {
    // The last sender's count, an upgrade's count, and where that would put the 0 back.
    check("async_channel_weak", &["src/lib.rs:442", "src/lib.rs:842", "src/lib.rs:845"]);
}

#[test]
fn crossbeam_channel_double_free() {
    // The first sender's store, and the receiver's swap, second look and free.
    check(
        "crossbeam_channel_double_free",
        &["list.rs:255", "list.rs:604", "list.rs:614", "list.rs:641"],
    );
}

#[test]
fn evmap_clone_refresh() {
    // The reader's epoch, its record, the lock on the list, and the spin.
    check(
        "evmap_clone_refresh",
        &["read.rs:114", "write.rs:267", "write.rs:145", "write.rs:160|write.rs:172"],
    );
}

#[test]
fn flume_lost_wakeup() {
    // The poll that lists its hook too late, and the disconnection.
    check("flume_lost_wakeup", &["async.rs:309", "src/lib.rs:525"]);
}

#[test]
fn internment_arc_drop() {
    // The count goes to 0, and back to 1.
    check("internment_arc_drop", &["src/lib.rs:316", "src/lib.rs:275"]);
}

#[test]
fn left_right_drop() {
    // The reader's epoch and pointer, and the writer's null.
    check("left_right_drop", &["read.rs:169", "read.rs:175", "write.rs:170"]);
}

#[test]
fn r2d2_get_wakeup() {
    // The second lock, the notification that nobody hears, and the wait.
    check("r2d2_get_wakeup", &["src/lib.rs:402", "src/lib.rs:463", "src/lib.rs:411"]);
}

#[test]
fn tokio_oneshot_close() {
    // `CLOSED`, `VALUE_SENT`, and the take.
    check("tokio_oneshot_close", &["oneshot.rs:1062", "oneshot.rs:1037", "oneshot.rs:980"]);
}
