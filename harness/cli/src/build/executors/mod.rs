//! Weaves calls of the runtime into async executors, as they are compiled.
//!
//! The instrumentation of accesses cannot show that a task is spawned, offered or woken, and cannot
//! make an await return `Pending`. So the compiler is given an *overlay* of each crate in [`rules`]: its
//! own source, with a few calls added that leave every line where it was. The crate's files are never
//! changed, and its queues, timers and I/O run as they were written.
//!
//! A release in which a rule finds no place, or that does not compile afterwards, is built as it is.
//! Its tasks are then [named as unsearched](crate::symbols).
//!
//! | File | Job |
//! |---|---|
//! | `rules/` | What goes where in each crate |
//! | `edit.rs` | Applies a crate's rules |
//! | `source.rs` | Finds places in a file by their tokens, and changes them |
//! | `hooks.rs` | The module that is added to each crate, and calls the runtime |
//! | `overlay.rs` | The folder that the compiler reads |

mod edit;
#[cfg(test)]
#[allow(dead_code, reason = "only the lints read it here")]
mod hooks;
mod overlay;
mod rules;
mod source;

use std::env;
use std::ffi::OsString;
use std::path::Path;

use anyhow::{Context, Result};

use self::edit::Crate;
use self::overlay::Overlay;
use super::flags::REMAP_SCOPE;
use crate::error::could_not;
use crate::files::cache::digest;

/// The source of the module that the woven code calls.
const HOOKS: &str = include_str!("hooks.rs");

/// A flag that changes with what is woven, so that cargo then builds afresh.
pub fn version_flag() -> String {
    format!("--cfg=racefuzz_executors=\"{}\"", digest((HOOKS, rules::CRATES)))
}

/// The compiler's command line `words`, changed to read an overlay that is put in `folder`. None if
/// the crate has no rules, or is a release that they do not fit.
pub fn weave(words: &[OsString], folder: &Path) -> Result<Option<Vec<OsString>>> {
    let root = words.iter().position(|word| Path::new(word).ends_with("lib.rs"));
    let (Some(known), Some(root)) = (crate_being_compiled(), root) else { return Ok(None) };
    // Cargo names a member's files from the root of the workspace, and all others in full.
    let workspace = env::current_dir().with_context(could_not("find", "the current folder"))?;
    let root_file = workspace.join(&words[root]);
    let package = root_file.ancestors().find(|folder| folder.join("Cargo.toml").exists());
    let (Some(package), Some(files)) = (package, known.woven_files(&root_file, HOOKS)) else {
        return Ok(None);
    };

    let overlay = Overlay::create(folder, package, &files)?;
    let mut woven = words.to_vec();
    woven[root] = overlay.path_of(&root_file).into();
    let base = Path::new(&words[root]).is_relative().then_some(&*workspace);
    woven.extend(overlay.remapping(words, base));
    // Errors in the user's code may point into the crate, and must name its own files too.
    woven.iter_mut().filter(|word| *word == REMAP_SCOPE).for_each(|word| word.push(",diagnostics"));
    // The crate may forbid `unsafe`, or deny what the added code leaves unused.
    if !words.iter().any(|word| word == "--cap-lints") {
        woven.push("--cap-lints=allow".into());
    }
    Ok(Some(woven))
}

/// The rules for the library that cargo has started this process to compile.
fn crate_being_compiled() -> Option<&'static Crate> {
    let (package, name) = (env::var("CARGO_PKG_NAME").ok()?, env::var("CARGO_CRATE_NAME").ok()?);
    rules::CRATES.iter().find(|known| known.package == package && package.replace('-', "_") == name)
}
