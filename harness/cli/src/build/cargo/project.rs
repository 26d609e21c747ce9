//! The user's workspace, as `cargo metadata` describes it.

use std::path::PathBuf;
use std::{env, fs};

use anyhow::{Context, Error, Result, anyhow, ensure};
use cargo_metadata::{Metadata, MetadataCommand, Package, PackageId, Target};

use super::manifest::Section;
use crate::build::selection::{Goal, Selection};
use crate::build::tool::{cargo, output_of};
use crate::error::could_not;
use crate::symbols::Workspace;

/// Marks a folder for backup tools to skip; see <https://bford.info/cachedir/>.
const CACHE_TAG: &str = "Signature: 8a477f597d28d172789f06886806bc55\n";

/// A cargo workspace.
pub struct Project<'a> {
    selection: &'a Selection,
    /// The members only, which needs no dependency resolution.
    metadata: Metadata,
}

impl<'a> Project<'a> {
    /// Finds the workspace that `selection` is about.
    pub fn load(selection: &'a Selection) -> Result<Self> {
        if selection.manifest_path.is_none() {
            let here = env::current_dir().with_context(could_not("read", "."))?;
            ensure!(
                here.ancestors().any(|folder| folder.join("Cargo.toml").is_file()),
                "could not find `Cargo.toml` in `{}` or any folder above it; \
                 run this in a cargo project, or pass `--manifest-path`",
                here.display()
            );
        }
        let mut cargo = cargo("metadata");
        cargo.args(["--format-version=1", "--no-deps"]).args(selection.location_args());
        let metadata = MetadataCommand::parse(output_of(&mut cargo)?)
            .map_err(|error| anyhow!("`cargo metadata` failed: {error}"))?;
        Ok(Self { selection, metadata })
    }

    /// The folders that decide whose code a source file is.
    pub fn workspace(&self, sysroot: PathBuf, cache_dir: PathBuf) -> Workspace {
        let members = self.metadata.packages.iter().map(folder_of).collect();
        Workspace { root: self.metadata.workspace_root.clone().into(), members, sysroot, cache_dir }
    }

    /// Creates our folder below the target folder, and gives its path. Like cargo, this tags the
    /// target folder only if it is new.
    pub fn create_cache_dir(&self) -> Result<PathBuf> {
        let target_dir = self.metadata.target_directory.as_std_path();
        let (is_new, cache_dir) = (!target_dir.exists(), target_dir.join("racefuzz"));
        let tag = |()| {
            if is_new { fs::write(target_dir.join("CACHEDIR.TAG"), CACHE_TAG) } else { Ok(()) }
        };
        fs::create_dir_all(&cache_dir)
            .and_then(tag)
            .with_context(could_not("create", &cache_dir))?;
        Ok(cache_dir)
    }

    /// Whether a member other than `package` has a target of the same name and section.
    pub fn has_namesake(&self, package: &PackageId, target: &Target) -> bool {
        let others = self.metadata.packages.iter().filter(|other| other.id != *package);
        let mut targets = others.flat_map(|other| &other.targets);
        targets.any(|other| other.name == target.name && Section::of(other) == Section::of(target))
    }

    /// The selection with the targets that `goal` stands for, if it names none itself.
    pub fn narrow(&self, goal: Goal) -> Result<Selection> {
        let mut narrowed = self.selection.clone();
        if !narrowed.names_targets() {
            match goal {
                Goal::Tests => {}
                Goal::Program => narrowed.bin.push(default_binary(&self.selected_members()?)?),
                Goal::Bins => narrowed.bins = true,
                Goal::Examples => narrowed.examples = true,
            }
        }
        Ok(narrowed)
    }

    /// The names of the packages whose doctests `cargo test` would run, but for proc-macro crates.
    pub fn packages_with_doctests(&self) -> Vec<String> {
        // Flags that name other targets leave doctests out.
        if self.selection.names_targets() && !self.selection.doc {
            return Vec::new();
        }
        let is_tested = |target: &Target| {
            (target.doctest || self.selection.doc && target.is_lib()) && !target.is_proc_macro()
        };
        // `--package` may also name a dependency.
        let members = self.selected_members().into_iter().flatten();
        members
            .filter(|it| it.targets.iter().any(is_tested))
            .map(|it| it.name.to_string())
            .collect()
    }

    /// How many proc-macro crates `cargo test` would run unit tests of.
    pub fn proc_macro_crates(&self) -> u64 {
        let Selection { lib, tests, all_targets, .. } = *self.selection;
        let takes_libraries = lib || tests || all_targets || !self.selection.names_targets();
        let members = self.selected_members().ok().filter(|_| takes_libraries);
        let targets = members.into_iter().flatten().flat_map(|member| &member.targets);
        targets.filter(|target| target.is_proc_macro() && (target.test || lib)).count() as u64
    }

    fn selected_members(&self) -> Result<Vec<&Package>> {
        let Selection { package: specs, workspace, exclude, .. } = self.selection;
        let members = || self.metadata.packages.iter();
        if *workspace {
            let is_excluded = |member| exclude.iter().any(|spec| is_named(member, spec));
            return Ok(members().filter(|member| !is_excluded(member)).collect());
        }
        if specs.is_empty() {
            return Ok(self.metadata.workspace_default_packages());
        }
        let find = |spec: &String| {
            members().find(|member| is_named(member, spec)).with_context(|| {
                format!("`{spec}` is not a package of this workspace; check the spelling after `--package`")
            })
        };
        specs.iter().map(find).collect()
    }
}

/// The folder of a package's manifest.
fn folder_of(package: &Package) -> PathBuf {
    package.manifest_path.parent().unwrap_or(&package.manifest_path).into()
}

/// Whether `spec`, which is `name`, `name@version` or a package ID, means `member`. Members' names
/// are unique, so checking the version is left to cargo.
fn is_named(member: &Package, spec: &str) -> bool {
    spec == member.id.repr || spec.split('@').next() == Some(member.name.as_str())
}

/// The binary that `cargo run` picks: the only `default-run`, or else the only binary.
fn default_binary(packages: &[&Package]) -> Result<String> {
    let defaults: Vec<_> = packages.iter().filter_map(|p| p.default_run.as_ref()).collect();
    let targets = packages.iter().flat_map(|package| &package.targets);
    let binaries: Vec<_> = targets.filter(|t| t.is_bin()).map(|target| &target.name).collect();
    match (&defaults[..], &binaries[..]) {
        ([name], _) | (_, [name]) => Ok((*name).clone()),
        _ => Err(not_one_program(binaries.iter().map(|n| format!("--bin {n}")).collect())),
    }
}

/// The error for having no program to run, or several. `choices` are the flags that pick each.
pub fn not_one_program(choices: Vec<String>) -> Error {
    if choices.is_empty() {
        anyhow!("there is no binary to run; name an example with `--example`, or use `test`")
    } else {
        anyhow!("there are several programs to run; choose one of: {}", choices.join(", "))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// A package named `pool` with these binaries.
    fn package(binaries: &[&str], default_run: Option<&str>) -> Package {
        let target = |name| json!({ "name": name, "kind": ["bin"], "src_path": "main.rs" });
        let package = json!({
            "name": "pool", "version": "1.2.3-rc.1", "id": "path+file:///pool#1.2.3-rc.1",
            "manifest_path": "/pool/Cargo.toml", "authors": ["Ann", "Bo"],
            "dependencies": [], "features": {}, "default_run": default_run,
            "targets": binaries.iter().map(target).collect::<Vec<_>>(),
        });
        serde_json::from_value(package).unwrap()
    }

    #[test]
    fn picks_the_binary_that_cargo_run_would() {
        let (library, tool) = (package(&[], None), package(&["tool"], None));
        assert_eq!(default_binary(&[&library, &tool]).unwrap(), "tool");
        assert_eq!(default_binary(&[&tool, &package(&["a", "b"], Some("b"))]).unwrap(), "b");
        assert!(default_binary(&[&library]).unwrap_err().to_string().contains("no binary to run"));
    }

    #[test]
    fn lists_the_choices() {
        let message = default_binary(&[&package(&["a", "b"], None)]).unwrap_err().to_string();
        assert!(message.ends_with("choose one of: --bin a, --bin b"), "{message}");
    }

    #[test]
    fn understands_package_specs() {
        let pool = package(&[], None);
        for spec in ["pool", "pool@1.2", "path+file:///pool#1.2.3-rc.1"] {
            assert!(is_named(&pool, spec), "{spec}");
        }
        assert!(!is_named(&pool, "pool-macros"));
    }
}
