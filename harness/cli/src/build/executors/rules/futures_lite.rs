//! futures-lite, which has a `block_on` and combinators but no tasks.

use super::{Files, Rule, SELECT, branch, needed, optional, replace, start};

pub const FUTURES_LITE: &[&[Rule]] = &[POLLS, RACES];

const FUTURE: Files = &["future.rs"];

const POLLS: &[Rule] = &[
    needed(&[start(
        FUTURE,
        "pub fn block_on",
        "let (_block_on, future) = rf::block_on(future, false);",
    )]),
    needed(&[start(FUTURE, "Future for PollOnce / fn poll", "let _probe = rf::probe();")]),
    optional(&[
        start(FUTURE, "Future for Or / fn poll", SELECT),
        branch(FUTURE, "Future for Or", "this.future1.poll(cx)"),
        branch(FUTURE, "Future for Or", "this.future2.poll(cx)"),
        start(FUTURE, "Future for Race / fn poll", SELECT),
        branch(FUTURE, "Future for Race", "this.future1.poll(cx)"),
        branch(FUTURE, "Future for Race", "this.future2.poll(cx)"),
        start(FUTURE, "Future for Zip / fn poll", SELECT),
        start(FUTURE, "Future for TryZip / fn poll", SELECT),
    ]),
];

const RACE: Files = &["future.rs", "stream.rs"];

/// The side that a `race` polls first. One that is given a seed keeps the order that follows from it.
const RACES: &[Rule] = &[
    optional(&[
        replace(RACE, "pub struct Race", "rng: Rng,", "$0 is_seeded: bool,"),
        replace(RACE, "fn race_with_seed", "rng: Rng::with_seed", "is_seeded: true, $0"),
        replace(
            RACE,
            "fn race",
            "rng: Rng::new()",
            "is_seeded: false, rng: { let _trusted = rf::executor(); Rng::new() }",
        ),
        replace(
            RACE,
            "for Race",
            "this.rng.bool()",
            "match if *this.is_seeded { None } else { rf::first_branch(2) } {
                Some(branch) => branch == 0,
                None => $0,
            }",
        ),
    ]),
    optional(&[replace(
        RACE,
        "for Race",
        "fastrand::bool()",
        "rf::first_branch(2).map_or_else(|| $0, |branch| branch == 0)",
    )]),
];
