//! The compiler flags and profile settings that instrument a build.

use std::path::Path;

use anyhow::{Result, ensure};

use super::runtime::LIBRARY_NAME;

/// The LLVM options for the user's crates and for the standard library alike.
pub const LLVM_OPTIONS: &[&str] = &[
    // The pass only touches functions with this attribute. It also keeps the optimiser from adding
    // loads that the source does not have.
    "-force-attribute=sanitize_thread",
    // Otherwise the read of `x += 1` is left out.
    "-tsan-instrument-read-before-write",
    // Otherwise a volatile access looks plain.
    "-tsan-distinguish-volatile",
    // Exit hooks need not run during unwinding, which saves a landing pad for every call.
    "-tsan-handle-cxx-exceptions=0",
    // Merged code loses its line numbers.
    "-enable-tail-merge=false",
];

/// The LLVM options in a build for the sampler, where only atomics get hooks.
pub const SAMPLER_LLVM_OPTIONS: &[&str] = &[
    // A load that the optimiser added would race where the source does not.
    "-force-attribute=sanitize_thread",
    // So would a load that the optimiser widened over a neighbour's bytes.
    "-x86-promote-anyext-load=false",
    "-tsan-instrument-memory-accesses=0",
    "-tsan-instrument-func-entry-exit=0",
    "-tsan-instrument-memintrinsics=0",
    "-enable-tail-merge=false",
];

/// Further LLVM options for the user's crates, which unlike `std` are optimised after we get a say.
/// They keep apart code that is equal but on different lines.
const OPTIMISER_OPTIONS: &[&str] = &[
    "-simplifycfg-hoist-common=false",
    "-simplifycfg-sink-common=false",
    "-opt-disable=mergefunc",
];

/// The options with which the coverage pass calls a hook at the start of every basic block.
const BRANCH_OPTIONS: &[&str] = &[
    "-sanitizer-coverage-level=3",
    "-sanitizer-coverage-trace-pc",
    "-sanitizer-coverage-prune-blocks=0",
];

const CODEGEN_FLAGS: &[&str] = &[
    // The runtime reads calling context from frame pointers. The hook at a function's exit
    // prevents tail calls, which would drop frames.
    "-Cforce-frame-pointers=yes",
    // Inlined frames, with the full paths of their functions, inside the executable.
    "-Cdebuginfo=limited",
    "-Csplit-debuginfo=off",
    "-Cstrip=none",
    "-Crelocation-model=pic",
    // Lazy binding would write to the executable's tables in the middle of a run.
    "-Clink-arg=-Wl,-z,now",
    // A RUNPATH yields to LD_LIBRARY_PATH. An absolute one would shift the code by its length.
    "-Clink-arg=-Wl,--enable-new-dtags,-rpath,$ORIGIN",
];

/// The level at which the user's crates are optimised. Locks are recognised by what is inlined.
pub const OPT_LEVEL: u8 = 2;

/// Limits the remapping of paths to those that panics show.
pub const REMAP_SCOPE: &str = "--remap-path-scope=macro";

/// The profile's `lto`. Thin-local LTO is off too, since it would optimise after instrumenting.
pub const LTO: &str = "'off'";

/// The user's `-C` options that are dropped, because no later flag can undo them.
const DROPPED_OPTIONS: &[&str] = &["lto", "linker-plugin-lto", "prefer-dynamic"];

/// The profile's `lto` for the sampler. LTO across crates would need `std` as bitcode.
pub const SAMPLER_LTO: &str = "false";

/// What goes to the compiler's driver after the sampler's object. The sampler redirects imports
/// before they are first used, and its unwinder must not be code that has breakpoints.
pub const SAMPLER_LINKER_FLAGS: [&str; 4] = ["-Wl,-z,now", "-ldl", "-lpthread", "-lgcc_s"];

/// What gets a hook.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Pipeline {
    /// Memory accesses and atomic operations.
    #[default]
    Ordinary,
    /// Those, and every branch.
    Branches,
}

/// The LLVM passes that run after optimisation.
#[derive(Clone, Copy, Default)]
pub struct Passes {
    pub pipeline: Pipeline,
    /// ThreadSanitizer's pass leaves out `fetch_min` and `fetch_max`. This turns the two into
    /// compare-exchange loops and runs the pass again, which doubles the hooks of plain accesses.
    /// Expanding before the first pass would instead cost `Arc`'s drop its hook.
    pub expands_min_max: bool,
}

impl Passes {
    fn flag(self) -> String {
        let expand = if self.expands_min_max { " atomic-expand tsan" } else { "" };
        let branches = if self.pipeline == Pipeline::Branches { " sancov-module" } else { "" };
        format!("-Cpasses=forceattrs tsan{expand}{branches}")
    }

    /// The name of the target folder for builds with these passes.
    pub fn folder(self) -> String {
        let branches = if self.pipeline == Pipeline::Branches { "-branches" } else { "" };
        format!("build{branches}{}", if self.expands_min_max { "-min-max" } else { "" })
    }
}

/// The folders that the rustflags mention.
pub struct Folders<'a> {
    /// The instrumented sysroot.
    pub sysroot: &'a Path,
    /// Where the linker finds the runtime.
    pub runtime: &'a Path,
    /// The target folder.
    pub target: &'a Path,
    /// Cargo's home.
    pub cargo_home: Option<&'a Path>,
}

/// The user's rustflags, followed by ours.
pub fn rustflags(user: &[String], passes: Passes, folders: &Folders<'_>) -> Result<Vec<String>> {
    let mut flags = usable(user)?;
    let names_cpu = codegen_values(&flags, "target-cpu").next().is_some();
    if names_cpu || codegen_values(&flags, "target-feature").any(|list| list.contains('+')) {
        // The code may need the features, but accesses wider than 16 bytes get no hook.
        flags.extend(["-Cno-vectorize-loops", "-Cno-vectorize-slp"].map(String::from));
    }

    // The `racefuzz` library then leaves scheduling to the runtime, and passes annotations on to it.
    flags.push("--cfg=racefuzz".to_owned());
    flags.push(passes.flag());
    let branch_options = BRANCH_OPTIONS.iter().filter(|_| passes.pipeline == Pipeline::Branches);
    let llvm_options = LLVM_OPTIONS.iter().chain(OPTIMISER_OPTIONS).chain(branch_options);
    flags.extend(llvm_options.map(|option| format!("-Cllvm-args={option}")));
    flags.extend(CODEGEN_FLAGS.iter().map(ToString::to_string));
    flags.push(format!("--sysroot={}", folders.sysroot.display()));

    // With `-l` the runtime precedes libc. As a `-Clink-arg` it would interpose nothing.
    flags.push(format!("-Lnative={}", folders.runtime.display()));
    flags.push(format!("-ldylib={LIBRARY_NAME}"));

    // Panic locations are data, and their lengths shift the code. Debug info keeps the real paths.
    flags.push(REMAP_SCOPE.to_owned());
    let aliases = [(folders.cargo_home, "~/.cargo"), (Some(folders.target), "target")];
    flags.extend(aliases.iter().filter_map(|(folder, alias)| {
        Some(format!("--remap-path-prefix={}={alias}", (*folder)?.display()))
    }));
    Ok(flags)
}

/// The user's rustflags, followed by those that hook atomics and link the sampler's `object`.
pub fn sampler_rustflags(user: &[String], sysroot: &Path, object: &Path) -> Result<Vec<String>> {
    let mut flags = usable(user)?;
    flags.push(Passes::default().flag());
    let llvm_options = SAMPLER_LLVM_OPTIONS.iter().chain(OPTIMISER_OPTIONS);
    flags.extend(llvm_options.map(|option| format!("-Cllvm-args={option}")));
    let codegen =
        "debuginfo=line-tables-only split-debuginfo=off strip=none force-unwind-tables=yes";
    flags.extend(codegen.split(' ').map(|option| format!("-C{option}")));
    flags.push(format!("--sysroot={}", sysroot.display()));
    flags.push(format!("-Clink-arg={}", object.display()));
    flags.extend(SAMPLER_LINKER_FLAGS.map(|flag| format!("-Clink-arg={flag}")));
    Ok(flags)
}

/// Whether `flags` set the optimisation level.
pub fn has_opt_level(flags: &[String]) -> bool {
    codegen_values(&normalised(flags), "opt-level").next().is_some()
}

/// What to add to a command line of `rustc` so that it optimises at `level`. Debug assertions are
/// on by default at level 0 only, and are kept as they were.
pub fn optimising(words: &[String], level: u8) -> Vec<String> {
    let words = normalised(words);
    let before = codegen_values(&words, "opt-level").last().unwrap_or("0");
    if before == level.to_string() {
        return Vec::new();
    }
    let by_default = before == "0" && codegen_values(&words, "debug-assertions").next().is_none();
    let assertions = by_default.then(|| "-Cdebug-assertions=on".to_owned());
    assertions.into_iter().chain([format!("-Copt-level={level}")]).collect()
}

/// The user's rustflags without the [`DROPPED_OPTIONS`].
fn usable(user: &[String]) -> Result<Vec<String>> {
    let mut flags = normalised(user);
    flags.retain(|flag| !is_dropped(flag));
    ensure!(
        !codegen_values(&flags, "target-feature").any(|list| list.contains("+crt-static")),
        "`-Ctarget-feature=+crt-static` leaves no way to load the runtime; \
         take it out of the rustflags, or override them with RUSTFLAGS=\"\""
    );
    Ok(flags)
}

/// The values of one `-C` option among [`normalised`] flags.
fn codegen_values<'a>(flags: &'a [String], option: &'a str) -> impl Iterator<Item = &'a str> {
    flags.iter().filter_map(move |flag| {
        let (name, value) = flag.split_once('=').unwrap_or((flag, ""));
        (name.strip_prefix("-C")?.replace('_', "-") == option).then_some(value)
    })
}

/// Spells each codegen option as one word, `-Cname=value`, and likewise `--remap-path-scope`.
fn normalised(flags: &[String]) -> Vec<String> {
    let mut words = flags.iter().map(String::as_str);
    let mut joined = Vec::new();
    while let Some(word) = words.next() {
        joined.push(match word {
            "-C" | "--codegen" => format!("-C{}", words.next().unwrap_or_default()),
            "--remap-path-scope" => format!("{word}={}", words.next().unwrap_or_default()),
            "-O" => "-Copt-level=3".to_owned(),
            _ => word.strip_prefix("--codegen=").map_or(word.into(), |rest| format!("-C{rest}")),
        });
    }
    joined
}

fn is_dropped(flag: &str) -> bool {
    let name = flag.split_once('=').map_or(flag, |(name, _)| name).replace('_', "-");
    name == "--remap-path-scope"
        || name.strip_prefix("-C").is_some_and(|option| DROPPED_OPTIONS.contains(&option))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn combined(user: &str) -> Result<Vec<String>> {
        let user: Vec<_> = user.split_whitespace().map(String::from).collect();
        let folder = Path::new("/folder");
        let folders =
            Folders { sysroot: folder, runtime: folder, target: folder, cargo_home: None };
        rustflags(&user, Passes::default(), &folders)
    }

    #[test]
    fn the_users_flags_come_first() {
        let flags = combined("--cfg tokio_unstable -C target-cpu=native").unwrap();
        assert_eq!(flags[..3], ["--cfg", "tokio_unstable", "-Ctarget-cpu=native"]);
        assert!(flags.ends_with(&combined("").unwrap()));
    }

    #[test]
    fn flags_that_cannot_be_overridden_are_dropped_in_any_spelling() {
        let user = "-Clto --codegen lto=fat --codegen=prefer_dynamic --remap-path-scope all";
        assert_eq!(combined(user).unwrap(), combined("").unwrap());
    }

    #[test]
    fn extra_target_features_turn_off_the_vectoriser() {
        let vectorises = |user| !combined(user).unwrap().contains(&"-Cno-vectorize-loops".into());
        assert!(!vectorises("-C target-feature=+avx2"));
        assert!(!vectorises("-C target-cpu=native"));
        assert!(vectorises("-Ctarget-feature=-crt-static"));
    }

    #[test]
    fn optimising_keeps_debug_assertions_as_they_were() {
        for (line, added) in [
            ("rustc", "-Cdebug-assertions=on -Copt-level=2"),
            ("rustc -C opt-level=3 -Copt_level=0", "-Cdebug-assertions=on -Copt-level=2"),
            ("rustc -C debug-assertions=off", "-Copt-level=2"),
            ("rustc -O", "-Copt-level=2"),
            ("rustc -C opt-level=2", ""),
        ] {
            let words: Vec<_> = line.split(' ').map(String::from).collect();
            assert_eq!(optimising(&words, 2).join(" "), added, "{line}");
        }
    }

    #[test]
    fn static_linking_is_refused() {
        let refused = combined("-C target-feature=+sse3,+crt-static");
        assert!(refused.unwrap_err().to_string().contains("no way to load the runtime"));
    }
}
