//! Why a build could not be done.

use std::io;
use std::path::{Path, PathBuf};

use super::TRIPLE;
use super::toolchain::OLDEST_RUSTC;

/// Why a build could not be done. Each message is complete: it includes its cause.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Compiler(#[from] super::compiler::CompilerError),

    #[error("cannot fuzz `{program}`: {cause}")]
    Unfit { program: String, cause: super::prebuilt::Unfit },

    #[error(
        "cannot sample `{0}`: it defines `free`, which libc calls where a breakpoint would kill \
         the program; link the allocator as a shared library, or under other names"
    )]
    OwnAllocator(PathBuf),

    #[error("there is no folder to keep the runtime in; set `RACEFUZZ_CACHE_DIR` or `HOME`")]
    NoCache,

    /// Cargo failed, and has said why.
    #[error("the build failed; fix the errors above and try again")]
    BuildFailed,

    /// There is no project here.
    #[error(
        "could not find `Cargo.toml` in `{0}` or any folder above it; \
         run this in a cargo project, or pass `--manifest-path`"
    )]
    NoManifest(PathBuf),

    /// The compiler, or this command, is for another platform.
    #[error("cannot run on {0}; only {TRIPLE} (x86-64 Linux with glibc) is supported")]
    UnsupportedPlatform(String),

    /// The project is set up to cross-compile.
    #[error(
        "cargo's `build.target` is {0}, but only {TRIPLE} is supported; \
         set CARGO_BUILD_TARGET={TRIPLE} to override it"
    )]
    ForeignTarget(String),

    /// The compiler is too old.
    #[error(
        "rustc {0} is not supported: rustc {OLDEST_RUSTC} or later is needed; \
         run `rustup update`, or pick another toolchain with `cargo +stable racefuzz`"
    )]
    UnsupportedToolchain(String),

    /// The toolchain has no linker of its own.
    #[error(
        "`{0}` is missing, and the standard library cannot be instrumented without it; \
         use a toolchain installed by rustup"
    )]
    NoLinker(PathBuf),

    /// A library in the sysroot is not what the official toolchains ship.
    #[error(
        "cannot instrument `{library}`: {reason}; \
         use rustc {OLDEST_RUSTC} or later, as installed by rustup"
    )]
    Sysroot {
        /// The rlib, or the folder that lacks it.
        library: PathBuf,
        /// What is wrong with it.
        reason: String,
    },

    /// The standard library has changed in a way that would make results wrong.
    #[error(
        "the `std` of rustc {release} is not as this racefuzz knows it, and results would be wrong: \
         it has no {missing}; update racefuzz, or use `cargo +{OLDEST_RUSTC} racefuzz`"
    )]
    UnknownStd {
        /// The toolchain's release.
        release: String,
        /// What the rules name and it lacks.
        missing: String,
    },

    /// The user's rustflags ask for a static executable.
    #[error(
        "`-Ctarget-feature=+crt-static` leaves no way to load the runtime; \
         take it out of the rustflags, or override them with RUSTFLAGS=\"\""
    )]
    StaticLinking,

    /// The loader could not be told where the runtime is.
    #[error("`{0}` cannot go in LD_LIBRARY_PATH; use a target or cache folder without a colon")]
    ColonInPath(PathBuf),

    /// `-p` names no member of the workspace.
    #[error("`{0}` is not a package of this workspace; check the spelling after `--package`")]
    UnknownPackage(String),

    /// There is nothing to run.
    #[error("there is no binary to run; name an example with `--example`, or use `test`")]
    NoProgram,

    /// There is more than one thing to run. Holds the flags that would pick each.
    #[error("there are several programs to run; choose one of: {}", .0.join(", "))]
    SeveralPrograms(Vec<String>),

    /// Two invocations of cargo disagreed about the project.
    #[error("the project's packages or targets changed during the build; try again")]
    ProjectChanged,

    /// A tool could not be started.
    #[error("could not run `{program}`: {cause}")]
    Spawn {
        /// The tool.
        program: PathBuf,
        /// What the system said.
        cause: io::Error,
    },

    /// A tool failed, or its output made no sense.
    #[error("`{command}` failed: {message}")]
    Tool {
        /// The tool and its first argument.
        command: String,
        /// What it said.
        message: String,
    },

    /// A file or folder could not be read or written.
    #[error("could not {action} `{path}`: {cause}")]
    File {
        /// A verb.
        action: &'static str,
        /// The file or folder.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },

    /// An executable that cargo built could not be inspected.
    #[error(transparent)]
    Symbols(#[from] crate::symbols::Error),
}

impl Error {
    /// For `map_err` on a file operation.
    pub fn file(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::File { action, path: path.to_owned(), cause }
    }

    /// The error for having `choices` where exactly one program was wanted.
    pub(super) fn choosing_among(choices: Vec<String>) -> Self {
        if choices.is_empty() { Self::NoProgram } else { Self::SeveralPrograms(choices) }
    }
}
