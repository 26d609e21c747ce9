//! Weaves calls of the runtime into async executors, as they are compiled.
//!
//! The instrumentation of accesses cannot show that a task is spawned, offered or woken, and cannot
//! make an await return `Pending`. So the compiler is given an *overlay* of each crate in [`rules`]: its
//! own source, with a few calls added that leave every line where it was. The crate's files are never
//! changed, and its queues, timers and I/O run as they were written.
//!
//! A release in which a rule finds no place, or that does not compile afterwards, is built as it is.
//! Its tasks are then [named as unsearched](crate::symbols).

mod edit;
#[cfg(test)]
#[allow(dead_code, reason = "only the lints read it here")]
mod hooks;
mod overlay;
mod rules;

use std::env;
use std::ffi::OsString;
use std::path::Path;

use anyhow::Result;

use self::overlay::Overlay;
use crate::files::cache::digest;

/// The source of the module that the woven code calls.
const HOOKS: &str = include_str!("hooks.rs");

/// A flag that changes with what is woven, so that cargo then builds afresh.
pub fn version_flag() -> String {
    format!("--cfg=racefuzz_executors=\"{}\"", digest((HOOKS, rules::CRATES)))
}

/// The compiler's command line `words`, changed to read an overlay below `out_dir`. None if the crate
/// is no executor, or a release that the rules do not fit.
pub fn weave(
    words: &[OsString],
    crate_name: &str,
    out_dir: &Path,
) -> Result<Option<Vec<OsString>>> {
    let (Ok(package), Some(folder)) =
        (env::var("CARGO_PKG_NAME"), env::var_os("CARGO_MANIFEST_DIR"))
    else {
        return Ok(None);
    };
    let is_library = package.replace('-', "_") == crate_name;
    let known = rules::CRATES.iter().find(|it| it.package == package && is_library);
    let root = words.iter().position(|word| word.as_encoded_bytes().ends_with(b"lib.rs"));
    let (Some(known), Some(root)) = (known, root) else { return Ok(None) };
    let root_file = env::current_dir()?.join(&words[root]);
    let Some(files) = edit::apply(known, &root_file, HOOKS) else { return Ok(None) };

    let overlay = Overlay::new(out_dir, &digest(words));
    overlay.create(Path::new(&folder), &files)?;
    let mut woven = words.to_vec();
    woven[root] = overlay.path_of(&root_file).into();
    woven.extend(overlay.remapping(words, &env::current_dir()?));
    // The crate may forbid `unsafe`, or deny what the added code leaves unused.
    if !words.iter().any(|word| word == "--cap-lints") {
        woven.push("--cap-lints=allow".into());
    }
    Ok(Some(woven))
}
