//! Decides whose code a source file is, and what users call it.

use std::path::{Path, PathBuf};

use racefuzz_core::symbols::Origin;

/// Where `rust-src` puts the standard library, from a sysroot.
const RUST_SRC: &str = "lib/rustlib/src/rust/library";

/// Parts of the paths of C and C++ headers that come with the system or the compiler.
const SYSTEM_HEADERS: [&str; 5] =
    ["/usr/include/", "/include/c++/", "/lib/gcc/", "/lib64/gcc/", "/lib/clang/"];

/// The name of a folder that stands in for the root of the file system while an executor is compiled.
/// The files below it are the originals, with calls of the runtime woven in.
pub const OVERLAY: &str = "racefuzz-overlay";

/// The file in such a crate that makes those calls. It counts as `std`'s, so that reports pass over it.
pub const HOOKS_FILE: &str = "racefuzz_hooks.rs";

/// The folders that decide whose code a source file is.
#[derive(Clone, Debug, Hash)]
pub struct Workspace {
    /// The folder of the workspace's manifest.
    pub root: PathBuf,
    /// The folders of the members' manifests.
    pub members: Vec<PathBuf>,
    /// The toolchain's own sysroot, where `rust-src` would be.
    pub sysroot: PathBuf,
    /// Our folder for what is kept between commands, such as site tables and builds.
    pub cache_dir: PathBuf,
}

/// A source file.
#[derive(Debug)]
pub struct Source {
    /// See [`racefuzz_core::symbols::Frame::file`].
    pub name: String,
    /// Where the file would be on this machine.
    pub path: PathBuf,
    /// Whose code it is.
    pub origin: Origin,
}

impl Workspace {
    /// The workspace of a C or C++ program. Without a manifest to say otherwise, all files but the
    /// system's headers are the user's.
    pub fn without_manifest(root: PathBuf, cache_dir: PathBuf) -> Self {
        Self { root, members: vec!["/".into()], sysroot: PathBuf::new(), cache_dir }
    }

    /// Identifies the file that the debug info calls `recorded`.
    pub(super) fn locate(&self, recorded: &str) -> Source {
        let recorded = recorded.rsplit_once(OVERLAY).map_or(recorded, |(_, original)| original);
        // The file need not exist here, so `..` is resolved without the file system.
        let path = path_clean::clean(self.root.join(recorded));
        let text = path.to_string_lossy();
        let (name, origin) = if let Some(name) = name_in_library(&text) {
            let path = self.sysroot.join(RUST_SRC).join(name);
            return Source { name: name.to_owned(), path, origin: Origin::Std };
        } else if let Some(name) = text.strip_prefix("/rust/deps/").or(text.strip_prefix("/rustc/"))
        {
            (name.to_owned(), Origin::Std)
        } else if path.ends_with(HOOKS_FILE) {
            (HOOKS_FILE.to_owned(), Origin::Std)
        } else if SYSTEM_HEADERS.iter().any(|part| text.contains(part)) {
            (text.to_string(), Origin::Std)
        } else if let Some(name) = self.name_in_workspace(&path) {
            (name, Origin::User)
        } else {
            (name_in_dependency(&path), Origin::Dependency)
        };
        Source { name, path, origin }
    }

    fn name_in_workspace(&self, path: &Path) -> Option<String> {
        // Only what lies below the nearest of the user's folders can make a file someone else's:
        // the workspace itself may well be inside a `vendor` or `target` folder.
        let home = path.ancestors().find(|&folder| {
            folder == self.root || self.members.iter().any(|member| member == folder)
        })?;
        let mut between = path.ancestors().skip(1).take_while(|&folder| folder != home);
        if between.any(|folder| holds_foreign_code(folder, home)) {
            return None;
        }
        let name =
            path.strip_prefix(&self.root).ok().or_else(|| name_from(home, path)).unwrap_or(path);
        Some(name.to_string_lossy().into_owned())
    }
}

/// Whether `folder`, somewhere below the user's `home`, is for generated or downloaded code.
fn holds_foreign_code(folder: &Path, home: &Path) -> bool {
    let is_module = folder.strip_prefix(home).is_ok_and(|below| below.starts_with("src"));
    !is_module
        && (folder == home.join("target")
            || ["vendor", "registry/src", "git/checkouts"].iter().any(|end| folder.ends_with(end))
            // Cargo marks a target folder, whatever its name.
            || folder.join("CACHEDIR.TAG").exists())
}

/// `std/src/rt.rs`, for a path in the standard library as it was built or as it is installed.
fn name_in_library(path: &str) -> Option<&str> {
    match path.strip_prefix("/rustc/") {
        Some(rest) => rest.split_once('/')?.1.strip_prefix("library/"),
        None => path.split_once(RUST_SRC)?.1.strip_prefix('/'),
    }
}

/// The path from the package's folder on, such as `flume-0.9.2/src/async.rs`.
fn name_in_dependency(path: &Path) -> String {
    let text = path.to_string_lossy();
    let in_registry = || Some(text.rsplit_once("/registry/src/")?.1.split_once('/')?.1.to_owned());
    let in_git_checkout = || {
        let (folder, rest) = text.rsplit_once("/git/checkouts/")?.1.split_once('/')?;
        let (repository, _url_hash) = folder.rsplit_once('-')?;
        let (_revision, file) = rest.split_once('/')?;
        Some(format!("{repository}/{file}"))
    };
    let beside_manifest = || {
        let package = path.ancestors().find(|folder| folder.join("Cargo.toml").is_file())?;
        Some(name_from(package, path)?.to_string_lossy().into_owned())
    };
    in_registry()
        .or_else(in_git_checkout)
        .or_else(beside_manifest)
        .unwrap_or_else(|| text.to_string())
}

/// The part of `path` that starts with the name of `folder`.
fn name_from<'path>(folder: &Path, path: &'path Path) -> Option<&'path Path> {
    path.strip_prefix(folder.parent()?).ok()
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    fn workspace(root: impl Into<PathBuf>) -> Workspace {
        let root = root.into();
        Workspace {
            members: vec![root.join("vendor/ours"), "/elsewhere/member".into()],
            root,
            sysroot: "/toolchain".into(),
            cache_dir: PathBuf::new(),
        }
    }

    #[track_caller]
    fn check(workspace: &Workspace, recorded: &str, origin: Origin, name: &str) {
        let source = workspace.locate(recorded);
        assert_eq!((source.origin, source.name.as_str()), (origin, name), "{recorded}");
    }

    #[test]
    fn std_has_one_name_however_it_was_recorded() {
        let workspace = workspace("/app");
        for recorded in [
            "/rustc/59807616/library/std/src/rt.rs",
            "/rustc/59807616/library/core/src/../../std/src/rt.rs",
            "/app/.rustup/stable/lib/rustlib/src/rust/library/std/src/rt.rs",
        ] {
            check(&workspace, recorded, Origin::Std, "std/src/rt.rs");
            let expected = Path::new("/toolchain/lib/rustlib/src/rust/library/std/src/rt.rs");
            assert_eq!(workspace.locate(recorded).path, expected);
        }
        check(&workspace, "/rust/deps/libc-0.2.1/src/a.rs", Origin::Std, "libc-0.2.1/src/a.rs");
    }

    #[test]
    fn system_headers_count_as_std() {
        let workspace = Workspace { members: vec!["/".into()], ..workspace("/app") };
        let vector = "/usr/lib/gcc/x86_64-linux-gnu/12/../../../../include/c++/12/vector";
        check(&workspace, vector, Origin::Std, "/usr/include/c++/12/vector");
        check(&workspace, "/usr/include/stdio.h", Origin::Std, "/usr/include/stdio.h");
        check(&workspace, "include/queue.h", Origin::User, "include/queue.h");
        check(&workspace, "../source/queue.c", Origin::User, "/source/queue.c");
    }

    #[test]
    fn the_users_files_are_named_from_the_root() {
        let workspace = workspace("/ci/target/vendor/app");
        for name in ["src/a.rs", "src/target/a.rs", "src/vendor/a.rs", "vendor/ours/src/a.rs"] {
            check(&workspace, &format!("/ci/target/vendor/app/{name}"), Origin::User, name);
        }
        check(&workspace, "./tests/../src/a.rs", Origin::User, "src/a.rs");
        check(&workspace, "/elsewhere/member/src/a.rs", Origin::User, "member/src/a.rs");
    }

    #[test]
    fn downloads_are_dependencies_even_inside_the_workspace() {
        let workspace = workspace("/app");
        for cargo_home in ["/home/me/.cargo", "/app/.cargo"] {
            let registry = format!("{cargo_home}/registry/src/index-1949/flume-0.9.2/src/a.rs");
            check(&workspace, &registry, Origin::Dependency, "flume-0.9.2/src/a.rs");
            let git = format!("{cargo_home}/git/checkouts/left-right-77ab/0c1d2e3/src/a.rs");
            check(&workspace, &git, Origin::Dependency, "left-right/src/a.rs");
        }
    }

    #[test]
    fn vendored_generated_and_outside_code_is_not_the_users() {
        let folder = tempfile::tempdir().unwrap();
        for file in ["app/vendor/spin/Cargo.toml", "app/out/CACHEDIR.TAG", "app-util/Cargo.toml"] {
            let path = folder.path().join(file);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, "").unwrap();
        }
        let workspace = workspace(folder.path().join("app"));
        check(&workspace, "vendor/spin/src/a.rs", Origin::Dependency, "spin/src/a.rs");
        check(&workspace, "../app-util/src/a.rs", Origin::Dependency, "app-util/src/a.rs");
        for generated in ["target/debug/build/a.rs", "out/debug/build/a.rs"] {
            assert_eq!(workspace.locate(generated).origin, Origin::Dependency);
        }
    }
}
