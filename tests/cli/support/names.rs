//! The names of the tests in the target crates; see `targets/README.md`.

use racefuzz_report::{Kind, TestReport};

/// The kind of finding that a test's name promises, or none if it promises to be clean.
pub fn promised_kind(name: &str) -> Option<Kind> {
    let promises = [
        ("atomicity_violation", Some(Kind::AtomicityViolation)),
        ("clean", None),
        ("crash", Some(Kind::Crash)),
        ("data_race", Some(Kind::DataRace)),
        ("deadlock", Some(Kind::Deadlock)),
        ("double_free", Some(Kind::DoubleFree)),
        ("hang", Some(Kind::Hang)),
        ("livelock", Some(Kind::Livelock)),
        ("panic", Some(Kind::Panic)),
        ("unreached", Some(Kind::Unreached)),
        ("use_after_free", Some(Kind::UseAfterFree)),
    ];
    let last_segment = name.rsplit("::").next().unwrap();
    let promise = promises.iter().find(|(prefix, _)| last_segment.starts_with(prefix));
    promise.unwrap_or_else(|| panic!("`{name}` does not say what to expect")).1
}

/// The names of `tests`, as arguments.
pub fn names<'a>(tests: impl IntoIterator<Item = &'a TestReport>) -> String {
    tests.into_iter().map(|test| test.name.as_str()).collect::<Vec<_>>().join(" ")
}
