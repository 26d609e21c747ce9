//! Runs cargo with the instrumenting flags, and gathers what it built.
//!
//! Cargo's configuration is read by cargo alone. We ask it for the settings that we override
//! ([`config`]), and stand in as its compiler's [`wrapper`] and as its [`runner`].

mod config;
mod doctests;
mod manifest;
mod project;
mod runner;
mod wrapper;

use std::env;
use std::fs::{File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use cargo_metadata::{Artifact as Unit, Message};

use self::config::{Config, output_args};
use self::doctests::rustdoc::{self, Doctest};
use self::manifest::Section;
use self::project::{Project, not_one_program};
use self::runner::Launch;
use self::wrapper::{Adjustments, Mode};
use super::artifact::{Artifact, ArtifactKind, Build};
use super::pin::Pin;
use super::runtime::Runtime;
use super::selection::{Goal, Selection};
use super::tool::{cargo, run};
use super::toolchain::{TRIPLE, Toolchain};
use super::{flags, interposer};
use crate::files::cache::digest;
use crate::output::status;
use crate::symbols::Workspace;

/// The error for two invocations of cargo that disagree about the project.
pub const PROJECT_CHANGED: &str =
    "the project's packages or targets changed during the build; try again";

/// A project that is ready to be built. No other command builds it until this is dropped.
pub struct Builder<'a> {
    pub toolchain: Toolchain,
    pub config: Config,
    pub workspace: Workspace,
    project: Project<'a>,
    /// With its targets narrowed to the goal's.
    selection: Selection,
    goal: Goal,
    _lock: Option<File>,
}

/// How to instrument a project.
pub struct Recipe<'a> {
    pub target_dir: PathBuf,
    pub rustflags: Vec<String>,
    /// The profile's `lto`, as TOML.
    pub lto: &'a str,
    /// The level to optimise at, if not the profile's. Build scripts and proc macros keep theirs.
    pub opt_level: Option<u8>,
    /// The runtime, if the executables load it.
    pub runtime: Option<&'a Runtime>,
    /// The folder of the [`interposer`], if there is one.
    pub interposer: Option<&'a Path>,
    /// Whether the doctest of a given name is wanted, if the selection has doctests.
    pub wants_doctest: &'a dyn Fn(&str) -> bool,
}

impl<'a> Builder<'a> {
    /// Finds the project and its toolchain, and waits until no other command is building it.
    pub fn new(selection: &'a Selection, goal: Goal) -> Result<Self> {
        let project = Project::load(selection)?;
        let selection = project.narrow(goal)?;
        let cache_dir = project.create_cache_dir()?;
        let _lock = lock(&cache_dir);
        let config = Config::query(&selection, &cache_dir)?;
        let toolchain = Toolchain::of(&config.rustc)?;
        let workspace = project.workspace(toolchain.sysroot.clone(), cache_dir);
        Ok(Self { toolchain, config, workspace, project, selection, goal, _lock })
    }

    /// Describes the build that has given `artifacts`, and lets other commands build.
    pub fn finish(self, artifacts: Vec<Artifact>) -> Build {
        let Self { workspace, project, goal, .. } = self;
        Build {
            artifacts,
            workspace,
            proc_macro_crates: if goal == Goal::Tests { project.proc_macro_crates() } else { 0 },
        }
    }

    /// Our target folder of this `name`. Cargo does not know the flags that the wrapper gives to
    /// build scripts and proc macros, and would not rebuild them, so each set has its own folder.
    pub fn target_dir(&self, name: &str) -> PathBuf {
        self.workspace.cache_dir.join(match self.host_flags() {
            [] => name.to_owned(),
            flags => format!("{name}-{}", digest(flags)),
        })
    }

    fn host_flags(&self) -> &[String] {
        if self.config.names_target { &[] } else { &self.config.rustflags }
    }

    /// Builds the goal and returns its executables, in an order that does not depend on timing.
    pub fn build(&self, recipe: &Recipe<'_>) -> Result<Vec<Artifact>> {
        let mut artifacts =
            if self.selection.doc { Vec::new() } else { self.build_targets(recipe)? };
        if self.goal == Goal::Tests {
            artifacts.extend(self.build_doctests(recipe)?);
        }
        ensure!(
            self.goal == Goal::Tests || !self.selection.doc,
            "`--doc` selects tests, and no program"
        );
        Ok(artifacts)
    }

    fn build_doctests(&self, recipe: &Recipe<'_>) -> Result<Vec<Artifact>> {
        let packages = self.project.packages_with_doctests();
        let Some(runtime) = recipe.runtime.filter(|_| !packages.is_empty()) else {
            return Ok(Vec::new());
        };
        let real = env::var_os("RUSTDOC")
            .unwrap_or_else(|| self.toolchain.sysroot.join("bin/rustdoc").into());
        let mut cargo =
            self.cargo("test", &Selection { doc: true, ..self.selection.clone() }, recipe)?;
        cargo.envs(rustdoc::install(&self.workspace.cache_dir, real)?);
        let mut all: Vec<Doctest> = runner::reports(&mut cargo, |it: &mut Doctest| &mut it.env)
            .context("cannot list the doctests; `--tests` leaves them out")?;
        all.retain(|doctest| packages.contains(&doctest.package()));

        let optimising = recipe.opt_level.map(|level| flags::optimising(&recipe.rustflags, level));
        let compiler = doctests::Compiler {
            rustc: &self.toolchain.rustc,
            flags: recipe
                .rustflags
                .iter()
                .cloned()
                .chain(optimising.into_iter().flatten())
                .chain(["-Clto=off".into()])
                .collect(),
            variables: recipe.interposer.into_iter().flat_map(interposer::variables).collect(),
            folder: recipe.target_dir.join("doctests"),
        };
        let mut artifacts = compiler.build(&all, recipe.wants_doctest)?;
        for artifact in &mut artifacts {
            runtime.place_beside(&artifact.executable)?;
            let libraries = runtime.library_path(artifact.env.get("LD_LIBRARY_PATH"))?;
            artifact.env.set("LD_LIBRARY_PATH", libraries);
            artifact.runner.clone_from(&self.config.runner);
        }
        Ok(artifacts)
    }

    fn build_targets(&self, recipe: &Recipe<'_>) -> Result<Vec<Artifact>> {
        let wants_tests = self.goal == Goal::Tests;
        let mut cargo =
            self.cargo(if wants_tests { "test" } else { "build" }, &self.selection, recipe)?;
        let mut built = executables(cargo.args(wants_tests.then_some("--no-run")))?;
        if let Some(runtime) = recipe.runtime {
            built.iter().try_for_each(|(_, path)| runtime.place_beside(path))?;
        }
        built.retain(|(unit, _)| unit.profile.test == wants_tests);

        let mut tests = Vec::new();
        if wants_tests {
            // `--tests` chooses what no flag at all does, except for doctests.
            let all = self.selection.tests || !self.selection.names_targets();
            let selection = Selection { tests: all, ..self.selection.clone() };
            tests = self.launches("test", &selection, recipe)?;
        }
        let artifact = |(unit, executable): &(Unit, PathBuf)| {
            let launch = if wants_tests {
                let place = tests.iter().position(|launch| launch.executable == *executable);
                place.map(|place| tests.swap_remove(place))
            } else {
                self.launches("run", &self.selection_of(unit), recipe)?.pop()
            };
            self.artifact(unit, executable, launch.context(PROJECT_CHANGED)?, recipe)
        };
        let artifacts = built.iter().map(artifact).collect::<Result<Vec<_>>>()?;
        if self.goal == Goal::Program && artifacts.len() != 1 {
            return Err(not_one_program(artifacts.iter().map(Artifact::selector).collect()));
        }
        Ok(artifacts)
    }

    /// How `cargo subcommand` starts the executables of `selection`, which have been built.
    fn launches(
        &self,
        subcommand: &str,
        selection: &Selection,
        recipe: &Recipe<'_>,
    ) -> Result<Vec<Launch>> {
        let mut cargo = self.cargo(subcommand, selection, recipe)?;
        runner::reports(cargo.arg(runner::flag(&self.config, selection)?), |it: &mut Launch| {
            &mut it.env
        })
    }

    /// The flags with which `cargo run` takes this one program. `cargo run` refuses several packages.
    fn selection_of(&self, unit: &Unit) -> Selection {
        let mut selection = self.selection.without_targets();
        let names_packages = selection.workspace || !selection.package.is_empty();
        if names_packages || self.project.has_namesake(&unit.package_id, &unit.target) {
            let package = vec![unit.package_id.repr.clone()];
            selection = Selection { package, workspace: false, exclude: Vec::new(), ..selection };
        }
        let names = if unit.target.is_bin() { &mut selection.bin } else { &mut selection.example };
        names.push(unit.target.name.clone());
        selection
    }

    fn cargo(
        &self,
        subcommand: &str,
        selection: &Selection,
        recipe: &Recipe<'_>,
    ) -> Result<Command> {
        let default_profile = if self.goal == Goal::Tests { "test" } else { "dev" };
        let profile = selection.named_profile().unwrap_or(default_profile);
        // Build scripts take the level for their C code from the profile. But with a level in the
        // rustflags, the wrapper needs the profile's own to tell whether debug assertions are on.
        let level = recipe.opt_level.filter(|_| !flags::has_opt_level(&recipe.rustflags));
        let wrapper = Mode::Build(Adjustments {
            inner: self.config.rustc_wrapper.clone(),
            host_flags: self.host_flags().to_vec(),
            opt_level: recipe.opt_level,
            weaves: recipe.runtime.is_some(),
            interposer: recipe.interposer.map(Path::to_owned),
        });

        let mut cargo = cargo(subcommand);
        cargo
            .args(selection.to_args())
            .args(level.map(|level| format!("--config=profile.{profile}.opt-level={level}")))
            .arg(format!("--config=profile.{profile}.lto={}", recipe.lto))
            // With an explicit target, our rustflags do not reach build scripts and proc macros.
            .args(["--target", TRIPLE, "--message-format=json-render-diagnostics"])
            .args(output_args(&recipe.target_dir))
            .envs(wrapper.install(&self.workspace.cache_dir)?)
            .env("CARGO_ENCODED_RUSTFLAGS", recipe.rustflags.join("\x1f"))
            // Incremental builds divide a crate up differently, and so give other code.
            .env("CARGO_INCREMENTAL", "0");
        Ok(cargo)
    }

    fn artifact(
        &self,
        unit: &Unit,
        executable: &Path,
        Launch { working_dir, mut env, .. }: Launch,
        recipe: &Recipe<'_>,
    ) -> Result<Artifact> {
        let (section, name) = (Section::of(&unit.target), &unit.target.name);
        let kind = match section {
            Section::Bin if !unit.profile.test => ArtifactKind::Bin,
            _ if !unit.profile.test => ArtifactKind::Example,
            _ if manifest::uses_libtest(unit.manifest_path.as_ref(), section, name)? => {
                ArtifactKind::Tests
            }
            _ => ArtifactKind::Harnessless,
        };
        let within = match env.get("CARGO_PKG_NAME") {
            Some(package) if self.project.has_namesake(&unit.package_id, &unit.target) => {
                format!(" in {}", package.display())
            }
            _ => String::new(),
        };
        if let Some(runtime) = recipe.runtime {
            let libraries = runtime.library_path(env.get("LD_LIBRARY_PATH"))?;
            env.set("LD_LIBRARY_PATH", libraries);
        }
        Ok(Artifact {
            executable: executable.to_owned(),
            pin: Pin::new(executable)?,
            target: format!("{name} ({}{within})", section.name()),
            name: name.clone(),
            kind,
            working_dir: working_dir.into(),
            env,
            runner: self.config.runner.clone(),
        })
    }
}

/// Does the job of cargo's compiler wrapper, rustdoc or runner, if this process was started as one.
pub fn serve_cargo() -> Option<Result<()>> {
    let mut arguments = env::args_os();
    let link = PathBuf::from(arguments.next()?);
    match link.file_name()?.to_str() {
        Some(wrapper::NAME) => return Some(wrapper::run(arguments.collect())),
        Some(rustdoc::RUSTDOC) => return Some(rustdoc::list(&link, arguments)),
        Some(rustdoc::COMPILER) => return Some(rustdoc::note_request(arguments)),
        _ => {}
    }
    arguments.next().filter(|first| first == runner::FLAG).and(arguments.next()).map(runner::run)
}

/// Keeps other commands from building until the result is dropped. Cargo's own lock ends with cargo,
/// before the executables are pinned. Like cargo, this goes on if the file system has no locks.
fn lock(cache_dir: &Path) -> Option<File> {
    let file = File::create(cache_dir.join("build.lock")).ok()?;
    if let Err(TryLockError::WouldBlock) = file.try_lock() {
        status("Blocking", "waiting for another `cargo racefuzz` to finish its build");
        file.lock().ok()?;
    }
    Some(file)
}

/// Runs `cargo`, and gives the instrumented executables that it has built, in a fixed order. That
/// leaves out proc macros' tests, which are for the host.
fn executables(cargo: &mut Command) -> Result<Vec<(Unit, PathBuf)>> {
    let finished = run(cargo.stderr(Stdio::inherit()))?;
    let mut built = Vec::new();
    let stdout = String::from_utf8_lossy(&finished.stdout);
    for message in Message::parse_stream(stdout.as_bytes()).flatten() {
        match message {
            Message::CompilerArtifact(unit) if !unit.target.is_proc_macro() => {
                built.extend(unit.executable.clone().map(|path| (unit, path.into())));
            }
            // Printed by a proc macro. Our standard output is for results.
            Message::TextLine(line) => drop(writeln!(io::stderr(), "{line}")),
            _ => {}
        }
    }
    ensure!(finished.status.success(), "the build failed; fix the errors above and try again");
    built.sort_by_cached_key(|(unit, _)| {
        let folder = unit.manifest_path.parent().map(ToOwned::to_owned);
        (folder, Section::of(&unit.target), unit.target.name.clone())
    });
    Ok(built)
}
