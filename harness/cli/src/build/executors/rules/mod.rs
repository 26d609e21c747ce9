//! Where the hooks go in each crate. The places are private and change, so the tests build old and new
//! releases.

mod futures;
mod smol;
mod tokio;

use super::edit::{Crate, Edit, Place, Rule};

/// Every crate that is woven.
pub const CRATES: &[Crate] = &[
    Crate { package: "tokio", rules: tokio::TOKIO },
    Crate { package: "async-task", rules: &[smol::ASYNC_TASK] },
    Crate { package: "async-executor", rules: &[smol::ASYNC_EXECUTOR] },
    Crate { package: "async-io", rules: &[smol::ASYNC_IO] },
    Crate { package: "futures-lite", rules: &[smol::FUTURES_LITE] },
    Crate { package: "futures-util", rules: &[futures::UTIL] },
    Crate { package: "futures-executor", rules: &[futures::EXECUTOR] },
];

type Files = &'static [&'static str];

/// The first statement of a function whose code is all the executor's own.
const TRUSTED: &str = "let _trusted = rf::executor();";

/// A rule without which tasks could not be steered safely.
const fn needed(edits: &'static [Edit]) -> Rule {
    Rule { edits, is_needed: true }
}

/// A rule for something that not every release has, or that only sharpens the search.
const fn optional(edits: &'static [Edit]) -> Rule {
    Rule { edits, is_needed: false }
}

const fn start(files: Files, function: &'static str, code: &'static str) -> Edit {
    Edit { files, condition: "", function, at: Place::Start, code }
}

/// `edit`, but only in a file that has the pattern `condition`.
const fn when(condition: &'static str, edit: Edit) -> Edit {
    Edit { condition, ..edit }
}

const fn replace(
    files: Files,
    function: &'static str,
    old: &'static str,
    code: &'static str,
) -> Edit {
    Edit { files, condition: "", function, at: Place::Match(old), code }
}
