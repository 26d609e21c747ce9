//! The user's workspace, as `cargo metadata` describes it.

use std::path::{Path, PathBuf};
use std::{env, fs};

use cargo_metadata::{Metadata, MetadataCommand, Package, PackageId, Target};

use super::artifact::Section;
use super::toolchain::{cargo, output_of};
use super::{Error, Goal, Selection, doctests};

/// Marks a folder for backup tools to skip; see <https://bford.info/cachedir/>.
const CACHE_TAG: &str = "Signature: 8a477f597d28d172789f06886806bc55\n";

/// A cargo workspace.
pub struct Project<'a> {
    selection: &'a Selection,
    /// The members only, which needs no dependency resolution.
    workspace: Metadata,
}

impl<'a> Project<'a> {
    /// Finds the workspace that `selection` is about.
    pub fn load(selection: &'a Selection) -> Result<Self, Error> {
        if selection.manifest_path.is_none() {
            let here = env::current_dir().map_err(Error::file("read", Path::new(".")))?;
            if !here.ancestors().any(|folder| folder.join("Cargo.toml").is_file()) {
                return Err(Error::NoManifest(here));
            }
        }
        let mut cargo = cargo("metadata");
        cargo.args(["--format-version=1", "--no-deps"]).args(selection.location_args());
        let workspace = MetadataCommand::parse(output_of(&mut cargo)?).map_err(|error| {
            Error::Tool { command: "cargo metadata".into(), message: error.to_string() }
        })?;
        Ok(Self { selection, workspace })
    }

    /// The folder of the workspace's manifest.
    pub fn root(&self) -> PathBuf {
        self.workspace.workspace_root.clone().into()
    }

    /// The folders of the workspace's members.
    pub fn member_folders(&self) -> Vec<PathBuf> {
        self.workspace.packages.iter().map(folder_of).collect()
    }

    /// Our folder below the target folder.
    pub fn cache_dir(&self) -> PathBuf {
        self.workspace.target_directory.join("racefuzz").into()
    }

    /// Creates our folder, and the target folder as cargo would, which tags it only if it is new.
    pub fn create_cache_dir(&self) -> Result<(), Error> {
        let (target_dir, cache_dir) = (&self.workspace.target_directory, self.cache_dir());
        let is_new = !target_dir.exists();
        fs::create_dir_all(&cache_dir)
            .and_then(|()| match is_new {
                true => fs::write(target_dir.join("CACHEDIR.TAG"), CACHE_TAG),
                false => Ok(()),
            })
            .map_err(Error::file("create", &cache_dir))
    }

    /// Whether a member other than `package` has a target of the same name and section.
    pub fn has_namesake(&self, package: &PackageId, target: &Target) -> bool {
        let others = self.workspace.packages.iter().filter(|other| other.id != *package);
        let mut targets = others.flat_map(|other| &other.targets);
        targets.any(|other| other.name == target.name && Section::of(other) == Section::of(target))
    }

    /// Adds the targets that `goal` stands for, if `selection` names none.
    pub fn narrow(&self, selection: &Selection, goal: Goal) -> Result<Selection, Error> {
        let mut narrowed = selection.clone();
        if !selection.names_targets() {
            match goal {
                Goal::Tests => {}
                Goal::Program => narrowed.bin.push(default_binary(&self.selected_members()?)?),
                Goal::Bins => narrowed.bins = true,
                Goal::Examples => narrowed.examples = true,
            }
        }
        Ok(narrowed)
    }

    /// About how many doctests `cargo test` would run.
    pub fn doctests(&self) -> u64 {
        // Flags that name targets leave doctests out.
        let members = self.selected_members().ok().filter(|_| !self.selection.names_targets());
        members.into_iter().flatten().map(doctests::count).sum()
    }

    /// How many proc-macro crates `cargo test` would run unit tests of.
    pub fn proc_macro_crates(&self) -> u64 {
        let Selection { lib, tests, all_targets, .. } = *self.selection;
        let takes_libraries = lib || tests || all_targets || !self.selection.names_targets();
        let members = self.selected_members().ok().filter(|_| takes_libraries);
        let targets = members.into_iter().flatten().flat_map(|member| &member.targets);
        targets.filter(|target| target.is_proc_macro() && (target.test || lib)).count() as u64
    }

    fn selected_members(&self) -> Result<Vec<&Package>, Error> {
        let Selection { package: specs, workspace, exclude, .. } = self.selection;
        let members = || self.workspace.packages.iter();
        if *workspace {
            let is_excluded = |member| exclude.iter().any(|spec| is_named(member, spec));
            return Ok(members().filter(|member| !is_excluded(member)).collect());
        }
        if specs.is_empty() {
            return Ok(self.workspace.workspace_default_packages());
        }
        let find = |spec: &String| {
            let member = members().find(|member| is_named(member, spec));
            member.ok_or_else(|| Error::UnknownPackage(spec.clone()))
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
fn default_binary(packages: &[&Package]) -> Result<String, Error> {
    let defaults: Vec<_> = packages.iter().filter_map(|p| p.default_run.as_ref()).collect();
    let targets = packages.iter().flat_map(|package| &package.targets);
    let binaries: Vec<_> = targets.filter(|t| t.is_bin()).map(|target| &target.name).collect();
    match (&defaults[..], &binaries[..]) {
        ([name], _) | (_, [name]) => Ok((*name).clone()),
        _ => Err(Error::choosing_among(binaries.iter().map(|n| format!("--bin {n}")).collect())),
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
        assert!(matches!(default_binary(&[&library]), Err(Error::NoProgram)));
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
