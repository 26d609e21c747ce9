//! Cargo's flags for choosing packages, targets, features and a profile.

use std::path::PathBuf;

const PACKAGES: &str = "Package Selection";
const TARGETS: &str = "Target Selection";
const FEATURES: &str = "Feature Selection";
const COMPILATION: &str = "Compilation Options";
const MANIFEST: &str = "Manifest Options";

/// What to build, within a [`Selection`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Goal {
    /// What `cargo test` would run.
    Tests,
    /// The one executable that `cargo run` would run.
    Program,
    /// The targets that the selection names, or else all binaries.
    Bins,
    /// The targets that the selection names, or else all examples, as programs.
    Examples,
}

/// What to build, in cargo's own words.
#[derive(clap::Args, Clone, Debug, Default, PartialEq, Eq)]
#[command(about = None, long_about = None)]
pub struct Selection {
    /// Use this package
    #[arg(short, long, value_name = "SPEC", help_heading = PACKAGES)]
    pub package: Vec<String>,
    /// Use all packages in the workspace
    #[arg(long, help_heading = PACKAGES)]
    pub workspace: bool,
    /// Leave this package out of --workspace
    #[arg(long, value_name = "SPEC", requires = "workspace", help_heading = PACKAGES)]
    pub exclude: Vec<String>,

    /// Use the package's library
    #[arg(long, help_heading = TARGETS)]
    pub lib: bool,
    /// Use this binary
    #[arg(long, value_name = "NAME", help_heading = TARGETS)]
    pub bin: Vec<String>,
    /// Use all binaries
    #[arg(long, help_heading = TARGETS)]
    pub bins: bool,
    /// Use this example
    #[arg(long, value_name = "NAME", help_heading = TARGETS)]
    pub example: Vec<String>,
    /// Use all examples
    #[arg(long, help_heading = TARGETS)]
    pub examples: bool,
    /// Use this integration test
    #[arg(long, value_name = "NAME", help_heading = TARGETS)]
    pub test: Vec<String>,
    /// Use all targets that have `test = true`
    #[arg(long, help_heading = TARGETS)]
    pub tests: bool,
    /// Use all targets
    #[arg(long, help_heading = TARGETS)]
    pub all_targets: bool,
    /// Use only the library's doctests
    #[arg(long, help_heading = TARGETS)]
    #[arg(conflicts_with_all = ["lib", "bin", "bins", "example", "examples", "test", "tests", "all_targets"])]
    pub doc: bool,

    /// Activate these features, separated by spaces or commas
    #[arg(short = 'F', long, help_heading = FEATURES)]
    pub features: Vec<String>,
    /// Activate all features
    #[arg(long, help_heading = FEATURES)]
    pub all_features: bool,
    /// Do not activate the `default` feature
    #[arg(long, help_heading = FEATURES)]
    pub no_default_features: bool,

    /// Take debug assertions, overflow checks and the panic strategy from this profile
    #[arg(long, value_name = "NAME", help_heading = COMPILATION)]
    pub profile: Option<String>,
    /// The same as --profile release
    #[arg(long, conflicts_with = "profile", help_heading = COMPILATION)]
    pub release: bool,
    /// Override a value of cargo's configuration
    #[arg(long, value_name = "KEY=VALUE|PATH", help_heading = COMPILATION)]
    pub config: Vec<String>,

    /// Path to Cargo.toml
    #[arg(long, value_name = "PATH", help_heading = MANIFEST)]
    pub manifest_path: Option<PathBuf>,
    /// Fail rather than change Cargo.lock
    #[arg(long, help_heading = MANIFEST)]
    pub locked: bool,
    /// Do not use the network
    #[arg(long, help_heading = MANIFEST)]
    pub offline: bool,
    /// Both --locked and --offline
    #[arg(long, help_heading = MANIFEST)]
    pub frozen: bool,

    /// A program that is built already, with its arguments, in place of all the above.
    #[arg(skip)]
    pub program: Vec<String>,
}

impl Selection {
    /// The flags as command-line words, for cargo or for this command. They are not shell-quoted.
    pub fn to_args(&self) -> Vec<String> {
        if !self.program.is_empty() {
            return [&["--".into()], &self.program[..]].concat();
        }
        let mut words = Words::default();
        words
            .values("--package", &self.package)
            .switch("--workspace", self.workspace)
            .values("--exclude", &self.exclude)
            .switch("--lib", self.lib)
            .values("--bin", &self.bin)
            .switch("--bins", self.bins)
            .values("--example", &self.example)
            .switch("--examples", self.examples)
            .values("--test", &self.test)
            .switch("--tests", self.tests)
            .switch("--all-targets", self.all_targets)
            .switch("--doc", self.doc)
            .values("--profile", &self.profile)
            .switch("--release", self.release)
            .values("--features", &self.features)
            .switch("--all-features", self.all_features)
            .switch("--no-default-features", self.no_default_features);
        [words.0, self.location_args()].concat()
    }

    /// The flags that every command of cargo's takes: where the workspace and its settings are.
    pub(super) fn location_args(&self) -> Vec<String> {
        let mut words = Words::default();
        words
            .values("--config", &self.config)
            .values("--manifest-path", self.manifest_path.as_ref().map(|path| path.display()))
            .switch("--locked", self.locked)
            .switch("--offline", self.offline)
            .switch("--frozen", self.frozen);
        words.0
    }

    /// The same packages, features and profile, with no flag for targets.
    pub(super) fn without_targets(&self) -> Self {
        Self {
            lib: false,
            bin: Vec::new(),
            bins: false,
            example: Vec::new(),
            examples: false,
            test: Vec::new(),
            tests: false,
            all_targets: false,
            doc: false,
            ..self.clone()
        }
    }

    /// Whether any flag says which targets to use.
    pub(super) fn names_targets(&self) -> bool {
        *self != self.without_targets()
    }

    /// The profile that the flags name, if they do.
    pub(super) fn named_profile(&self) -> Option<&str> {
        self.profile.as_deref().or(self.release.then_some("release"))
    }
}

#[derive(Default)]
struct Words(Vec<String>);

impl Words {
    fn switch(&mut self, flag: &str, on: bool) -> &mut Self {
        self.0.extend(on.then(|| flag.to_owned()));
        self
    }

    fn values(&mut self, flag: &str, values: impl IntoIterator<Item: ToString>) -> &mut Self {
        self.0.extend(values.into_iter().flat_map(|value| [flag.to_owned(), value.to_string()]));
        self
    }
}

#[cfg(test)]
mod tests {
    use clap::Parser;

    use super::*;

    #[derive(Parser)]
    struct CommandLine {
        #[command(flatten)]
        selection: Selection,
    }

    fn parse(line: &str) -> Selection {
        CommandLine::parse_from(["racefuzz"].into_iter().chain(line.split_whitespace())).selection
    }

    #[test]
    fn every_flag_comes_back() {
        let line = "--package a --package b --workspace --exclude c --lib --bin d --bins \
            --example e --examples --test f --tests --all-targets --profile g --features h,i \
            --all-features --no-default-features --config j=1 --manifest-path k/Cargo.toml \
            --locked --offline --frozen";
        assert_eq!(parse(line).to_args(), line.split_whitespace().collect::<Vec<_>>());
        assert_eq!(parse("-pa --release").to_args(), ["--package", "a", "--release"]);
        assert!(parse("").to_args().is_empty());
    }

    #[test]
    fn only_target_flags_name_targets() {
        for line in ["--lib", "--bin a", "--examples", "--test a", "--all-targets", "--doc"] {
            assert!(parse(line).names_targets(), "{line}");
        }
        assert!(!parse("-p a --workspace -F b --release").names_targets());
    }

    #[test]
    fn release_is_a_profile() {
        assert_eq!(parse("--release").named_profile(), Some("release"));
        assert_eq!(parse("--profile fuzz").named_profile(), Some("fuzz"));
        assert_eq!(parse("").named_profile(), None);
    }
}
