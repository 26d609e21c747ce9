//! A seed repeats its run, wherever it is replayed, or says why it cannot.

mod views;

use std::os::unix::process::CommandExt;
use std::{io, mem};

use racefuzz_report::{Finding, Kind};

use crate::support::{Exit, Invocation, Project, finding, without_process_id};

/// Leaves the command only the core that it starts on, as `taskset` would.
fn on_one_core(mut invocation: Invocation) -> Invocation {
    let pin = || {
        // SAFETY: all zeroes is the empty set, and the kernel is given the set's true size.
        let result = unsafe {
            let mut cores: libc::cpu_set_t = mem::zeroed();
            libc::CPU_SET(libc::sched_getcpu() as usize, &mut cores);
            libc::sched_setaffinity(0, size_of_val(&cores), &cores)
        };
        if result == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
    };
    // SAFETY: `pin` makes only system calls, which is allowed between fork and exec.
    unsafe { invocation.command.pre_exec(pin) };
    invocation
}

fn assert_replays(project: &Project, found: &Finding) {
    let replay = || project.racefuzz(&format!("replay {}", found.seed));
    let padding = "x".repeat(100_000);
    let circumstances = [
        ("as found", replay()),
        ("huge environment", replay().env("PADDING", &padding).env("MORE_PADDING", &padding)),
        ("another terminal", replay().env("TERM", "vt52").env("COLUMNS", "20")),
        ("one core", on_one_core(replay())),
    ];
    for (circumstance, replay) in circumstances {
        let test = replay.run().only_test(Exit::Found);
        let again = finding(&test, found.kind);
        assert_eq!(test.runs, 1);
        assert_eq!(again.schedule, found.schedule, "{circumstance}");
        assert_eq!(again.sites, found.sites, "{circumstance}");
        assert_eq!(without_process_id(again), without_process_id(found), "{circumstance}");
    }
}

#[test]
fn every_kind_of_finding_replays() {
    let specimens = Project::specimens();
    let report = specimens.fuzz("--runs 200").report(Exit::Found);
    for (name, kind) in [
        ("races::unguarded", Kind::DataRace),
        ("races::relaxed_flag", Kind::DataRace),
        ("races::late_store", Kind::Panic),
        ("stuck::lock_cycle", Kind::Deadlock),
        ("stuck::lost_wakeup", Kind::Deadlock),
        ("stuck::missed_flag", Kind::Livelock),
        ("memory::use_after_free", Kind::UseAfterFree),
        ("memory::double_free", Kind::DoubleFree),
        ("memory::null_pointer", Kind::Crash),
    ] {
        let test = report.tests.iter().find(|test| test.name == name).unwrap();
        assert_replays(&specimens, finding(test, kind));
    }
}

#[test]
fn a_seed_holds_a_programs_arguments() {
    let special = Project::target("special");
    let search = special.racefuzz("run --bin lost_update --seed 1 --runs 200 -- racy").run();
    assert_replays(&special, finding(&search.only_test(Exit::Found), Kind::Panic));
}

#[test]
fn a_seed_holds_the_flags_of_its_search() {
    let special = Project::target("special");
    let search = special.fuzz("fails_with_early_timeouts --runs 200 --early-timeouts");
    assert_replays(&special, finding(&search.only_test(Exit::Found), Kind::Panic));
}

#[test]
fn a_seed_from_another_build_is_refused() {
    let project = Project::specimens().copy();
    let test = project.fuzz("loses_an_update --runs 200").only_test(Exit::Found);
    let replay = format!("replay {}", finding(&test, Kind::Panic).seed);

    let source = project.read("src/counter.rs");
    project.write("src/counter.rs", source.replace("stale + 1", "stale + 2"));
    let edited = project.racefuzz(&replay).run();
    edited.assert_refused(&["another build", "counter::loses_an_update"]);

    let elsewhere = Project::target("workloads").racefuzz(&replay).run();
    elsewhere.assert_refused(&["another build", "none of the selected targets"]);
}

#[test]
fn malformed_seeds_are_refused() {
    let specimens = Project::specimens();
    let test = specimens.fuzz("loses_an_update --runs 200").only_test(Exit::Found);
    let seed = &finding(&test, Kind::Panic).seed;
    let (head, tail) = seed.split_at(seed.len() / 2);
    let typo = if tail.starts_with('a') { 'b' } else { 'a' };
    for (word, cause) in [
        (head, "cut short or mistyped"),
        (&format!("{head}{typo}{}", &tail[1..]), "cut short or mistyped"),
        (&format!("{head}!{tail}"), "'!' cannot occur"),
        ("12345", "`--seed`"),
    ] {
        let outcome = specimens.racefuzz("replay").arg(word).run();
        outcome.assert_refused(&[word, "is not a seed", cause]);
    }
}

#[test]
fn the_campaign_seed_decides_the_whole_report() {
    let specimens = Project::specimens();
    let tests_with = |seed: u64| {
        let search = specimens.racefuzz(&format!("test --seed {seed} --runs 40 --keep-going"));
        let mut tests = search.run().report(Exit::Found).tests;
        tests.iter_mut().for_each(|test| test.seconds = 0.0);
        tests
    };
    let first = tests_with(7);
    assert_eq!(first, tests_with(7));
    assert_ne!(first, tests_with(8));
}
