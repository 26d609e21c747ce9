//! `Int` computes as Rust does, and the solver as `Int` does.

use std::cmp::Ordering;
use std::num::Wrapping;

use racefuzz::Verdict::{Insufficient, Verified};
use racefuzz::symbolic::{Cell, Int, input};
use racefuzz::{Config, Status, Strategy};

use super::{assert_verdict, concurrently, config, failing_input};

/// Checks every operator on `$x` and `$y`, which are the `Int`s for `$a` and `$b`.
macro_rules! assert_agrees {
    ($x:expr, $y:expr, $a:expr, $b:expr) => {{
        let (x, y, a, b) = ($x, $y, Wrapping($a), Wrapping($b));
        let distance = b.0 as usize;
        let results = [x + y, x - y, x * y, x & y, x | y, x ^ y, x << y, x >> y, -x, !x];
        let expected =
            [a + b, a - b, a * b, a & b, a | b, a ^ b, a << distance, a >> distance, -a, !a];
        assert_eq!(results, expected.map(|it| it.0), "{a} and {b}");
        if b.0 != 0 {
            assert_eq!([x / y, x % y], [(a / b).0, (a % b).0], "{a} and {b}");
        }
        assert_eq!([x < y, x <= y, x > y, x >= y, x != y], [a < b, a <= b, a > b, a >= b, a != b]);
        assert_eq!(
            (x.cmp(&y), x.min(y).get(), x.max(y).get()),
            (a.cmp(&b), a.min(b).0, a.max(b).0)
        );
        assert!(x.cast::<u8>() == a.0 as u8 && x.cast::<i16>() == a.0 as i16);
        assert!(x.cast::<u64>() == a.0 as u64 && x.cast::<i64>() == a.0 as i64);
    }};
}

#[test]
fn every_pair_of_bytes_gives_what_rust_gives() {
    for (a, b) in (0..=u8::MAX).flat_map(|a| (0..=u8::MAX).map(move |b| (a, b))) {
        assert_agrees!(Int::new(a), Int::new(b), a, b);
        assert_agrees!(Int::new(a as i8), Int::new(b as i8), a as i8, b as i8);
    }
}

/// Each input has one value. If the solver took any result for another, it would find that value
/// outside its own class, and if it took one to be impossible, it would find no other class.
#[test]
fn the_solver_agrees_at_the_edges() {
    macro_rules! pairs {
        ($kind:ty, $pairs:expr) => {
            for (a, b) in $pairs {
                let only =
                    |value: $kind| input(&format!("{value}{}", stringify!($kind)), value..=value);
                assert_agrees!(only(a), only(b), a, b);
            }
        };
    }
    let Some(config) = config() else { return };
    let report = config.strategy(Strategy::Exhaustive).unroll_bound(1000).run(|| {
        pairs!(i64, [(i64::MIN, -1i64), (-7, 2), (7, -2), (i64::MAX, 65)]);
        pairs!(u64, [(u64::MAX, 2u64), (1 << 63, u64::MAX), (5, 0)]);
        pairs!(i8, [(-128i8, 7i8), (-3, -3), (127, -128), (-128, -128)]);
        racefuzz::sometimes!(input::<u8>("free", ..) == 77);
    });
    assert!(report.passed() && report.is_complete(), "{report}");
}

#[test]
fn a_zero_divisor_is_found() {
    let Some(config) = config() else { return };
    let divide = || _ = Int::new(1) / (input::<i32>("x", ..) + 123_456);
    assert_eq!(failing_input(&assert_verdict(&config, Insufficient, divide), "x"), -123_456);
}

#[test]
fn an_input_takes_the_ends_of_its_range_and_nothing_beyond() {
    let Some(config) = config() else { return };
    let x = || input::<i16>("x", -300..900);
    let _ = assert_verdict(&config, Verified, move || assert!(x() >= -300 && x() < 900));
    for end in [-300, 899] {
        let report = assert_verdict(&config, Insufficient, move || assert!(x() != end));
        assert_eq!(failing_input(&report, "x"), end.into());
    }
    let sampled =
        Config::new().seed(1).runs(200).run(move || assert!((-300..900).contains(&x().get())));
    assert_eq!((sampled.status(), sampled.runs()), (Status::Clean, 200), "{sampled}");
}

#[test]
#[should_panic = "the input \"x\" has no value"]
fn an_empty_range_is_refused() {
    input::<u8>("x", ..0);
}

#[test]
fn outside_a_run_they_are_ordinary_numbers_and_atomics() {
    assert_eq!(format!("{:?} {:>3}", input::<i8>("x", ..-5), input::<u8>("y", 9..)), "-6   9");
    let cell = Cell::<u32>::default();
    let work = || (0..1000).for_each(|_| _ = cell.fetch_add(3));
    concurrently(work, work);
    assert_eq!(cell.fetch_sub(1), 6000);
    assert_eq!(cell.compare_exchange(0, 1), Err(Int::new(5999)));
    assert_eq!(cell.compare_exchange(5999, 1), Ok(Int::new(5999)));
    assert_eq!(cell.swap(2).cmp(&cell.load()), Ordering::Less);
}
