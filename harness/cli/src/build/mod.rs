//! Turns a cargo project into instrumented executables, on stable Rust.
//!
//! LLVM's ThreadSanitizer pass makes every memory access call a hook, and our runtime, linked in
//! place of ThreadSanitizer's, defines the hooks. The user's crates get the pass through rustflags
//! ([`flags`]); the precompiled standard library gets it from its bitcode ([`sysroot`]). All of it
//! happens in a target folder of our own, so that the user's next `cargo test` rebuilds nothing.
//!
//! Cargo's configuration is read by cargo alone. We ask it for the settings that we override
//! ([`config`]), and stand in as its compiler's [`wrapper`] and as its [`runner`].

mod artifact;
mod audit;
mod cargo;
mod compiler;
mod config;
mod doctests;
mod error;
mod files;
mod flags;
mod harness;
mod pin;
mod prebuilt;
mod project;
mod rlib;
mod runner;
mod runtime;
mod sampler;
mod section;
mod selection;
mod sysroot;
mod toolchain;
mod wrapper;

use std::env;
use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};

pub use artifact::{Artifact, ArtifactKind};
use cargo::{Builder, Recipe};
pub use compiler::{Language, instrumented, run_for_sampling};
use config::Config;
pub use error::Error;
use flags::Folders;
pub use flags::Pipeline;
pub use pin::Pin;
use project::Project;
use runtime::Runtime;
pub use sampler::build_for_sampling;
pub use selection::Selection;
use sysroot::Hooks;
use toolchain::Toolchain;

/// The one platform that the runtime supports.
const TRIPLE: &str = "x86_64-unknown-linux-gnu";

/// What to build, within a [`Selection`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Goal {
    /// What `cargo test` would run, without doctests.
    Tests,
    /// The one executable that `cargo run` would run.
    Program,
    /// The targets that the selection names, or else all binaries.
    Bins,
    /// The targets that the selection names, or else all examples, as programs.
    Examples,
}

/// The executables of one build, and where their sources are.
#[derive(Clone, Debug)]
pub struct Build {
    /// By package, then by kind of target as `cargo test` runs them, then by name.
    pub artifacts: Vec<Artifact>,
    /// The folder of the workspace's manifest.
    pub workspace_root: PathBuf,
    /// The folders of the workspace's members.
    pub members: Vec<PathBuf>,
    /// The toolchain's own sysroot, not the instrumented copy.
    pub sysroot: PathBuf,
    /// Our folder below the project's target folder. It exists.
    pub cache_dir: PathBuf,
    /// About how many doctests `cargo test` would run beside the executables.
    pub doctests: u64,
    /// How many proc-macro crates it would run unit tests of. Those are never instrumented.
    pub proc_macro_crates: u64,
}

impl Build {
    /// See [`racefuzz_report::Scope::workspace_folder`].
    pub fn folder_in_repository(&self) -> String {
        let root = &self.workspace_root;
        let repository = root.ancestors().find(|folder| folder.join(".git").exists());
        let below = repository.and_then(|repository| root.strip_prefix(repository).ok());
        below.map_or(String::new(), |folder| folder.display().to_string())
    }
}

/// Builds `goal` with instrumentation. Cargo's progress and diagnostics go to standard error.
pub fn build(selection: &Selection, goal: Goal) -> Result<Build, Error> {
    build_with(Pipeline::Ordinary, selection, goal)
}

/// The same with the passes of `pipeline`.
pub fn build_with(pipeline: Pipeline, selection: &Selection, goal: Goal) -> Result<Build, Error> {
    if let Some(program) = selection.program.first() {
        return prebuilt::adopt(program);
    }
    build_project(selection, goal, |builder| {
        let (toolchain, cache_dir) = (builder.toolchain, builder.project.cache_dir());
        let runtime = Runtime::install(&cache_dir)?;
        let sysroot = sysroot::instrumented(toolchain, Hooks::All, &cache_dir)?;
        audit::check(toolchain, &sysroot, &runtime)?;
        let cargo_home = toolchain::cargo_home();
        let build = |pipeline: Pipeline| {
            let target_dir = builder.target_dir(pipeline.folder());
            let folders = Folders {
                sysroot: &sysroot,
                runtime: &runtime.link_folder,
                target: &target_dir,
                cargo_home: cargo_home.as_deref(),
            };
            let rustflags = flags::rustflags(&builder.config.rustflags, pipeline, &folders)?;
            let (lto, opt_level, runtime) = (flags::LTO, Some(flags::OPT_LEVEL), Some(&runtime));
            builder.build(&Recipe { target_dir, rustflags, lto, opt_level, runtime })
        };

        let mut artifacts = build(pipeline)?;
        check_count(goal, &artifacts)?;
        hook_min_max(&mut artifacts, || build(pipeline.expanded()))?;
        Ok(artifacts)
    })
}

/// Does the job of cargo's compiler wrapper or runner, if this process was started as one.
pub fn serve_cargo() -> Option<Result<(), Error>> {
    let mut arguments = env::args_os();
    if Path::new(&arguments.next()?).ends_with(wrapper::NAME) {
        return Some(wrapper::run(arguments.collect()));
    }
    arguments.next().filter(|first| first == runner::FLAG).and(arguments.next()).map(runner::run)
}

/// Finds the project, and lets `make` build it while no other command does.
fn build_project(
    selection: &Selection,
    goal: Goal,
    make: impl FnOnce(&Builder<'_>) -> Result<Vec<Artifact>, Error>,
) -> Result<Build, Error> {
    let project = Project::load(selection)?;
    let selection = &project.narrow(selection, goal)?;
    project.create_cache_dir()?;
    let _turn = take_turn(&project.cache_dir());
    let config = &Config::query(selection, &project.cache_dir())?;
    let toolchain = Toolchain::of(&config.rustc)?;
    let builder = Builder { toolchain: &toolchain, config, project: &project, selection, goal };
    Ok(Build {
        artifacts: make(&builder)?,
        workspace_root: project.root(),
        members: project.member_folders(),
        sysroot: toolchain.sysroot.clone(),
        cache_dir: project.cache_dir(),
        doctests: if goal == Goal::Tests { project.doctests() } else { 0 },
        proc_macro_crates: if goal == Goal::Tests { project.proc_macro_crates() } else { 0 },
    })
}

fn check_count(goal: Goal, artifacts: &[Artifact]) -> Result<(), Error> {
    if goal == Goal::Program && artifacts.len() != 1 {
        return Err(Error::choosing_among(artifacts.iter().map(Artifact::selector).collect()));
    }
    Ok(())
}

/// Keeps other commands from building until the result is dropped. Cargo's own lock ends with cargo,
/// before the executables are pinned. Like cargo, this does without where there are no locks.
fn take_turn(cache_dir: &Path) -> Option<File> {
    let file = File::create(cache_dir.join("build.lock")).ok()?;
    if let Err(TryLockError::WouldBlock) = file.try_lock() {
        status("Blocking", "waiting for another `cargo racefuzz` to finish its build");
        file.lock().ok()?;
    }
    Some(file)
}

/// Replaces the executables that use `fetch_min` or `fetch_max` with ones that hook them.
/// The others stay as they are: they run faster so, and their seeds do not come to depend on what
/// else was selected.
fn hook_min_max(
    artifacts: &mut [Artifact],
    build_expanded: impl FnOnce() -> Result<Vec<Artifact>, Error>,
) -> Result<(), Error> {
    let mut unhooked = Vec::new();
    for (index, artifact) in artifacts.iter().enumerate() {
        if crate::symbols::has_unhooked_min_max(&artifact.executable)? {
            unhooked.push(index);
        }
    }
    if unhooked.is_empty() {
        return Ok(());
    }

    status("Expanding", "`fetch_min` and `fetch_max`, which takes a second build");
    let expanded = build_expanded()?;
    if !expanded.iter().map(|new| &new.target).eq(artifacts.iter().map(|old| &old.target)) {
        return Err(Error::ProjectChanged);
    }
    for index in unhooked {
        artifacts[index] = expanded[index].clone();
    }
    Ok(())
}

/// Prints a line of progress that lines up with cargo's.
pub fn status(verb: &str, message: &str) {
    let style = clap::builder::styling::AnsiColor::BrightGreen.on_default().bold();
    anstream::eprintln!("{style}{verb:>12}{style:#} {message}");
}
