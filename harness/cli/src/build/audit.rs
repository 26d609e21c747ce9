//! Checks, once for each toolchain, that its `std` is what the rules for sites describe.

use std::fs;
use std::hash::{Hash, Hasher};
use std::path::Path;
use std::process::Command;

use twox_hash::XxHash3_64;

use super::flags::{self, Folders, Pipeline};
use super::runtime::Runtime;
use super::toolchain::{Toolchain, output_of};
use super::{Error, files, status};
use crate::printer;
use crate::symbols::Workspace;
use crate::symbols::audit::{self, CANARY, Unmatched};

/// Fails if results would be wrong with this toolchain, and warns if searches would only be slower.
/// The answer is kept in the instrumented `sysroot`.
pub fn check(toolchain: &Toolchain, sysroot: &Path, runtime: &Runtime) -> Result<(), Error> {
    let mut key = XxHash3_64::new();
    audit::hash_version(&mut key);
    toolchain.rustc.hash(&mut key);
    let file = sysroot.join(format!("audit-{:016x}.json", key.finish()));
    let kept = fs::read(&file).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
    let Unmatched { essential, others } = match kept {
        Some(kept) => kept,
        None => {
            let unmatched = run(toolchain, sysroot, runtime)?;
            // A cache that cannot be written costs only time.
            let _ =
                files::install(&file, &serde_json::to_vec(&unmatched).expect("it is only text"));
            unmatched
        }
    };

    let release = toolchain.release.clone();
    if !essential.is_empty() {
        return Err(Error::UnknownStd { release, missing: essential.join(", no ") });
    }
    if !others.is_empty() {
        printer::warn(&format!(
            "the `std` of rustc {release} is not quite as this racefuzz knows it, so searches may \
             take more runs: it has no {}; update racefuzz",
            others.join(", no ")
        ));
    }
    Ok(())
}

/// Builds the canary as a test of the user's would be built, and audits it.
fn run(toolchain: &Toolchain, sysroot: &Path, runtime: &Runtime) -> Result<Unmatched, Error> {
    status("Checking", &format!("the `std` of rustc {} (done only once)", toolchain.release));
    let scratch = tempfile::tempdir().map_err(Error::file("create", &std::env::temp_dir()))?;
    let root = scratch.path();
    let (source, executable) = (root.join("canary.rs"), root.join("canary"));
    files::install(&source, CANARY.as_bytes())?;
    let folders =
        Folders { sysroot, runtime: &runtime.link_folder, target: root, cargo_home: None };
    output_of(
        Command::new(&toolchain.rustc)
            .args(["--test", "--edition=2024", "-Clto=off"])
            .arg(format!("-Copt-level={}", flags::OPT_LEVEL))
            .args(flags::rustflags(&[], Pipeline::Ordinary, &folders)?)
            .arg(&source)
            .arg("-o")
            .arg(&executable),
    )?;
    let workspace = Workspace {
        root: root.into(),
        members: Vec::new(),
        sysroot: toolchain.sysroot.clone(),
        cache_dir: root.into(),
    };
    Ok(audit::audit(&executable, &workspace)?)
}
