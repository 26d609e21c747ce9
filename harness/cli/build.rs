//! Builds the runtime as a shared library and the sampler as an object file, for the command to
//! carry inside it.
//!
//! `cargo install` installs only executables, and stable cargo cannot depend on a `cdylib`. So the
//! runtime, the sampler and the core, which the runtime uses, each publish where their source is, be
//! that a checkout or the registry's cache. A second cargo builds them from there.

use std::error::Error;
use std::ffi::OsString;
use std::hash::Hasher;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

use twox_hash::XxHash3_64;

/// The one platform that the runtime supports.
const TRIPLE: &str = "x86_64-unknown-linux-gnu";

/// The variable that leaves the runtime out, for a build that is only checked and never run.
const FOR_LINTS: &str = "RACEFUZZ_WITHOUT_RUNTIME";

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn main() -> Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    let out_dir = path_from_env("OUT_DIR")?;
    let embedded = ["runtime.so", "sampler.o"].map(|name| out_dir.join(name));
    let core = path_from_env("DEP_RACEFUZZ_CORE_SOURCE")?;
    let mut hasher = XxHash3_64::new();
    hash_sources(&core.join("src"), &mut hasher)?;
    hash_sources(Path::new("src/symbols"), &mut hasher)?;
    // The runtime is a dependency only on the platform that it supports.
    if let Ok(runtime) = path_from_env("DEP_RACEFUZZ_RUNTIME_SOURCE") {
        hash_sources(&runtime.join("src"), &mut hasher)?;
    }
    println!("cargo::rustc-env=RACEFUZZ_SOURCE_HASH={:016x}", hasher.finish());

    println!("cargo::rerun-if-env-changed={FOR_LINTS}");
    if env::var("TARGET")? != TRIPLE || env::var_os(FOR_LINTS).is_some() {
        // On another platform the command says that it is unsupported, and never reads these.
        return Ok(embedded.iter().try_for_each(|file| fs::write(file, []))?);
    }

    let runtime = path_from_env("DEP_RACEFUZZ_RUNTIME_SOURCE")?;
    let sampler = path_from_env("DEP_RACEFUZZ_SAMPLER_SOURCE")?;
    for source in [&core, &runtime, &sampler] {
        watch(&source.join("src"));
        watch(&source.join("Cargo.toml"));
    }

    let workspace = Workspace::create(out_dir.join("runtime"), &core, &runtime, &sampler)?;
    workspace.adopt_lock_file()?;
    fs::copy(workspace.build_runtime()?, &embedded[0])?;
    fs::copy(workspace.build_sampler()?, &embedded[1])?;
    Ok(())
}

/// A package that depends only on the runtime and the sampler. It gives them a profile of their
/// own, and keeps the command's features of shared crates out of them.
struct Workspace {
    root: PathBuf,
}

impl Workspace {
    fn create(root: PathBuf, core: &Path, runtime: &Path, sampler: &Path) -> Result<Self> {
        let manifest = format!(
            r#"
[workspace]

[package]
name = "racefuzz-runtime-builder"
edition = "2024"

[lib]
path = "empty.rs"

[dependencies]
racefuzz-runtime.path = {runtime}
racefuzz-sampler = {{ path = {sampler}, features = ["in-process"] }}

# Once packaged, the runtime asks the registry for the core.
[patch.crates-io]
racefuzz-core.path = {core}

# Not `release` itself, which the user's configuration may change.
[profile.runtime]
inherits = "release"
opt-level = 3
panic = "abort"
lto = "fat"
codegen-units = 1
debug = "line-tables-only"
split-debuginfo = "off"
strip = "none"

# A folder of its own, since its flags differ.
[profile.sampler]
inherits = "runtime"
debug = false
"#,
            runtime = toml_string(runtime)?,
            sampler = toml_string(sampler)?,
            core = toml_string(core)?,
        );
        fs::create_dir_all(&root)?;
        fs::write(root.join("Cargo.toml"), manifest)?;
        fs::write(root.join("empty.rs"), "")?;
        Ok(Self { root })
    }

    /// Takes the versions of the command's lock file, if they have been downloaded. They may not
    /// have been under `cargo install` without `--locked`; cargo then picks among those that have.
    fn adopt_lock_file(&self) -> Result<()> {
        let ours = self.root.join("Cargo.lock");
        let package = path_from_env("CARGO_MANIFEST_DIR")?;
        let mut candidates = package.ancestors().map(|folder| folder.join("Cargo.lock"));
        if let Some(theirs) = candidates.find(|file| file.is_file()) {
            watch(&theirs);
            // Not `fs::copy`, which would pass on a read-only mode.
            fs::write(&ours, fs::read(theirs)?)?;
            if self.cargo("fetch")?.output()?.status.success() {
                return Ok(());
            }
        }
        match fs::remove_file(ours) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error.into()),
            _ => Ok(()),
        }
    }

    /// Returns the path of the shared library.
    fn build_runtime(&self) -> Result<PathBuf> {
        let status = self
            .cargo("rustc")?
            .args(["--package=racefuzz-runtime", "--lib", "--crate-type=cdylib"])
            // Lazy binding would write to the library's tables in the middle of a run.
            .args(["--profile=runtime", "--", "-Clink-arg=-Wl,-z,now"])
            .status()?;
        if !status.success() {
            return Err("could not build racefuzz-runtime; cargo's errors are above".into());
        }
        Ok(self.root.join("target").join(TRIPLE).join("runtime/libracefuzz_runtime.so"))
    }

    /// Returns the path of the object. After LTO it holds all that it uses of `core`, under local
    /// names, so that it links into a program of any language and any version of Rust.
    fn build_sampler(&self) -> Result<PathBuf> {
        let object = self.root.join("target/sampler.o");
        let mut emit = OsString::from("--emit=obj=");
        emit.push(&object);
        let status = self
            .cargo("rustc")?
            .args(["--package=racefuzz-sampler", "--lib", "--crate-type=staticlib"])
            // The sampler unwinds through its own frames, and so do the program's exceptions.
            .args(["--profile=sampler", "--", "-Cforce-unwind-tables=yes"])
            .arg(emit)
            // The hooks are too short to afford a frame pointer.
            .env("CARGO_ENCODED_RUSTFLAGS", "")
            .status()?;
        if !status.success() {
            return Err("could not build racefuzz-sampler; cargo's errors are above".into());
        }
        Ok(object)
    }

    /// A cargo command that nothing meant for the outer build reaches. It runs in the command's own
    /// folder, so that source replacements in `.cargo/config.toml` apply.
    fn cargo(&self, subcommand: &str) -> Result<Command> {
        let target_dir = self.root.join("target");
        let mut cargo = Command::new(path_from_env("CARGO")?);
        cargo
            .args([subcommand, "--offline", "--target", TRIPLE, "--manifest-path"])
            .arg(self.root.join("Cargo.toml"))
            .env("CARGO_TARGET_DIR", &target_dir)
            .env("CARGO_BUILD_BUILD_DIR", &target_dir)
            .env("CARGO_INCREMENTAL", "0")
            // A crash inside a hook is traced back to the program through frame pointers.
            .env("CARGO_ENCODED_RUSTFLAGS", "-Cforce-frame-pointers=yes")
            // Empty, not removed: that overrides configuration files too. Clippy is a wrapper.
            .env("RUSTC_WRAPPER", "")
            .env("RUSTC_WORKSPACE_WRAPPER", "");
        Ok(cargo)
    }
}

/// Hashes the Rust files below `folder`, which decide what a seed means. The compiled runtime would
/// not do: it holds the paths of the machine that built it, and seeds travel between machines.
fn hash_sources(folder: &Path, hasher: &mut XxHash3_64) -> Result<()> {
    watch(folder);
    let mut paths =
        fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    paths.sort();
    for path in paths {
        if path.is_dir() {
            hash_sources(&path, hasher)?;
        } else if path.extension() == Some("rs".as_ref()) {
            hasher.write(&fs::read(path)?);
        }
    }
    Ok(())
}

fn watch(path: &Path) {
    println!("cargo::rerun-if-changed={}", path.display());
}

fn path_from_env(name: &str) -> Result<PathBuf> {
    Ok(env::var_os(name).ok_or_else(|| format!("cargo did not set {name}"))?.into())
}

fn toml_string(path: &Path) -> Result<String> {
    let text = path.to_str().ok_or_else(|| format!("{} is not UTF-8", path.display()))?;
    Ok(format!("\"{}\"", text.replace('\\', r"\\").replace('"', "\\\"")))
}
