//! The paper's questions, each where nothing else can find the bug. Sampling misses the input, and
//! the exhaustive search is allowed no pre-emption.

use racefuzz::Verdict::{Deadlock, Insufficient, Verified};
use racefuzz::symbolic::{Cell, input};
use racefuzz::sync::{Mutex, RwLock};
use racefuzz::{Config, Kind, Strategy, atomic_region};

use super::{assert_verdict, concurrently, failing_input, scratch};

const KEY: u64 = 0x0123_4567_89ab_cdef;

fn config() -> Option<Config> {
    Some(super::config()?.preemptions(0))
}

fn is_unlocked() -> bool {
    input::<u64>("key", ..) * 3 == KEY * 3
}

/// An access to one of two cells.
#[derive(Clone, Copy, Debug)]
enum Access {
    Read(usize),
    Write(usize),
}

fn interleave(unit: [Access; 2], other: &[Access]) {
    let cells = [Cell::<u8>::new(0), Cell::new(0)];
    let make = |access: &Access| match *access {
        Access::Read(cell) => _ = cells[cell].load(),
        Access::Write(cell) => cells[cell].store(1),
    };
    if is_unlocked() {
        let unit = || atomic_region("unit", || unit.iter().for_each(make));
        concurrently(unit, || other.iter().for_each(make));
    }
}

#[test]
fn each_of_the_seven_patterns_is_brought_about() {
    use Access::{Read, Write};
    let Some(config) = config() else { return };
    let patterns: [(_, &'static [_]); 7] = [
        ([Read(0), Read(0)], &[Write(0)]),
        ([Write(0), Write(0)], &[Read(0)]),
        ([Write(0), Read(0)], &[Write(0)]),
        ([Read(0), Write(0)], &[Write(0)]),
        ([Write(0), Write(1)], &[Write(0), Write(1)]),
        ([Write(0), Write(1)], &[Read(0), Read(1)]),
        ([Read(0), Read(1)], &[Write(0), Write(1)]),
    ];
    for (unit, other) in patterns {
        let report = assert_verdict(&config, Insufficient, move || interleave(unit, other));
        assert_eq!(report.findings()[0].kind, Kind::AtomicityViolation);
        assert_eq!(failing_input(&report, "key"), KEY.into());
    }
    let unaided = config.clone().strategy(Strategy::Exhaustive);
    let report = unaided.run(move || interleave(patterns[0].0, patterns[0].1));
    assert!(report.passed() && report.is_complete(), "{report}");
    let _ = assert_verdict(&config, Verified, || interleave([Read(0), Write(0)], &[Read(0)]));
}

#[test]
fn a_lock_cycle_is_closed_unless_a_gate_or_sharing_keeps_it_open() {
    fn ring(has_gate: bool, only_reads: bool) {
        let (gate, mutex, table) = (Mutex::new(()), Mutex::new(()), RwLock::new(()));
        let enter = || has_gate.then(|| gate.lock());
        if is_unlocked() {
            concurrently(
                || drop((enter(), table.read(), mutex.lock())),
                || match only_reads {
                    true => drop((enter(), mutex.lock(), table.read())),
                    false => drop((enter(), mutex.lock(), table.write())),
                },
            );
        }
    }
    let Some(config) = config() else { return };
    let _ = assert_verdict(&config, Deadlock, || ring(false, false));
    let _ = assert_verdict(&config, Verified, || ring(true, false));
    let _ = assert_verdict(&config, Verified, || ring(false, true));
}

#[test]
fn a_schedule_and_an_input_are_found_together() {
    let Some(config) = config() else { return };
    let report = assert_verdict(&config, Insufficient, || {
        let (cell, key) = (Cell::<u64>::new(0), input::<u64>("key", ..));
        let write = || {
            cell.store(key + 5);
            cell.store(cell.load() * 3);
            cell.store(0);
        };
        concurrently(write, || assert!(cell.load() - cell.load() != KEY * 2 + 10));
    });
    assert!(report.findings()[0].preemptions > Some(0), "{report}");
}

#[test]
fn a_saved_failure_says_what_belongs_together() {
    /// The sum is an ordinary number in the end, so no branch leads the solver to the lost update.
    fn count(is_fixed: bool) {
        use std::sync::atomic::Ordering::SeqCst;
        let (sum, lock) = (racefuzz::sync::atomic::AtomicU32::new(0), Mutex::new(()));
        let is_locked = !is_unlocked() && is_fixed;
        let add = || {
            let _guard = is_locked.then(|| lock.lock());
            let old = sum.load(SeqCst);
            sum.store(old + 1, SeqCst);
        };
        concurrently(add, add);
        assert_eq!(sum.load(SeqCst), 2);
    }
    let Some(config) = config() else { return };
    let saving = config.clone().save(true).regressions_dir(scratch("count"));
    let report = assert_verdict(&saving, Insufficient, || count(false));
    let _ = assert_verdict(&config, Verified, || count(true));
    let config = config.from_failure(report.findings()[0].file.as_ref().unwrap());
    assert_eq!(
        failing_input(&assert_verdict(&config, Insufficient, || count(true)), "key"),
        KEY.into()
    );
}

#[test]
fn other_inputs_get_their_turn_where_the_schedules_of_one_have_no_end() {
    let Some(config) = super::config() else { return };
    let report = assert_verdict(&config.runs(20_000), Insufficient, || {
        let count = Cell::<u32>::new(0);
        let work = || (0..250).for_each(|_| _ = count.fetch_add(1));
        concurrently(work, work);
        assert!(!is_unlocked());
    });
    assert_eq!(failing_input(&report, "key"), KEY.into());
}
