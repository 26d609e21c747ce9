//! Where the hooks go in each crate. The places are private and change, so a rule has an edit for each
//! way in which releases have written its place.
//!
//! Channels outside tokio have no rules. They never return `Pending` when they are ready, and programs
//! count on that. A task that waits on one clones its waker, which says where it waits.

mod async_lock;
mod futures;
mod futures_lite;
mod smol;
mod tokio;

use super::edit::{Crate, Edit, Place, Rule};

/// Every crate that is woven.
pub const CRATES: &[Crate] = &[
    alone("tokio", tokio::TOKIO),
    alone("async-task", &[smol::ASYNC_TASK]),
    on_top_of("async_task", alone("async-executor", &[smol::ASYNC_EXECUTOR])),
    alone("async-io", &[smol::ASYNC_IO]),
    alone("async-lock", async_lock::ASYNC_LOCK),
    alone("futures-lite", futures_lite::FUTURES_LITE),
    alone("futures-core", &[futures::CORE]),
    alone("futures-util", futures::UTIL),
    on_top_of("futures_util", alone("futures-executor", &[futures::EXECUTOR])),
];

const fn alone(package: &'static str, rules: &'static [&'static [Rule]]) -> Crate {
    Crate { package, rules, base: None }
}

/// `known`, whose tasks are those of the library `base`.
const fn on_top_of(base: &'static str, known: Crate) -> Crate {
    Crate { base: Some(base), ..known }
}

type Files = &'static [&'static str];

/// The first statement of a function whose code is all the executor's own.
const TRUSTED: &str = "let _trusted = rf::executor();";

/// The first statement of a function that polls several futures side by side.
const SELECT: &str = "let _select = rf::select();";

/// A rule without which tasks could not be steered safely.
const fn needed(edits: &'static [Edit]) -> Rule {
    Rule { edits, is_needed: true }
}

/// A rule for something that not every release has, or that only sharpens the search.
const fn optional(edits: &'static [Edit]) -> Rule {
    Rule { edits, is_needed: false }
}

/// Puts `code` before the first statement of `function`.
const fn start(files: Files, function: &'static str, code: &'static str) -> Edit {
    Edit { files, condition: "", function, at: Place::Start, code }
}

/// Makes `code` the body of `function`.
const fn wrap(files: Files, function: &'static str, code: &'static str) -> Edit {
    Edit { at: Place::Body, ..start(files, function, code) }
}

/// Puts `code` in place of each match of the pattern `old` in `function`.
const fn replace(
    files: Files,
    function: &'static str,
    old: &'static str,
    code: &'static str,
) -> Edit {
    Edit { at: Place::Match(old), ..start(files, function, code) }
}

/// Lets a `select!` skip the branch that the expression `poll` polls.
const fn branch(files: Files, function: &'static str, poll: &'static str) -> Edit {
    replace(files, function, poll, "(if rf::skips_branch(cx) { Poll::Pending } else { $0 })")
}

/// `edit`, but only in a file that has the pattern `condition`.
const fn when(condition: &'static str, edit: Edit) -> Edit {
    Edit { condition, ..edit }
}
