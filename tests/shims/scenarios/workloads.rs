//! The benchmark programs, from the source that `std` and shuttle run.

use super::{Kind, assert_clean, assert_found};

#[allow(dead_code, reason = "not every program has a test")]
mod programs {
    use racefuzz as rt;
    include!("../../../targets/workloads/src/programs.rs");
}

#[test]
fn correct_programs_stay_clean() {
    assert_clean(|| programs::counter(4, 25));
    assert_clean(|| programs::queue(20));
    assert_clean(|| programs::lost_update(false));
}

#[test]
fn lost_update() {
    assert_found(Kind::Panic, 10, || programs::lost_update(true));
}

#[test]
fn late_swapped() {
    assert_found(Kind::Panic, 10, || programs::late_swapped(1000));
}

#[test]
fn late_window_takes_no_longer_for_being_late() {
    let [short, _, long] = [10, 1000, 10_000]
        .map(|work| assert_found(Kind::Panic, 10, move || programs::late_window(work)));
    assert!(long <= short + 2.0, "{long} runs against {short}");
}

#[test]
fn philosophers() {
    assert_found(Kind::Deadlock, 10, || programs::philosophers(5, 20));
    assert_found(Kind::Deadlock, 10, || programs::philosophers_skewed(5, 20));
}

#[test]
fn reorder() {
    assert_found(Kind::Panic, 15, || programs::reorder(10));
    assert_found(Kind::Panic, 15, || programs::reorder(100));
}
