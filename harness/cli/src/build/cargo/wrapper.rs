//! This command as cargo's `RUSTC_WRAPPER`, for what rustflags cannot say, because it differs from
//! crate to crate.

use std::env;
use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::build::{executors, flags, interposer};
use crate::error::could_not;
use crate::files;

/// The name that this command is started under. A wrapper can have no arguments of its own.
pub const NAME: &str = "racefuzz-rustc-wrapper";

/// Holds the [`Mode`], as JSON.
const VARIABLE: &str = "RACEFUZZ_WRAPPER";

/// The parts of the `racefuzz` library that never run under the command, which does their job. To
/// optimise them would take minutes.
const IDLE_CRATES: [&str; 5] = [
    "racefuzz_analysis",
    "racefuzz_campaign",
    "racefuzz_core",
    "racefuzz_report",
    "racefuzz_symbolic",
];

/// What the wrapper does.
#[derive(Serialize, Deserialize)]
pub enum Mode {
    /// Lets `rustc` answer questions, but leaves an empty file in place of what it would compile.
    DryRun,
    Build(Adjustments),
}

/// How the command lines of a build are changed.
#[derive(Serialize, Deserialize)]
pub struct Adjustments {
    /// The user's own wrapper. It gets the final arguments, so a cache keeps our builds apart.
    pub inner: Option<PathBuf>,
    /// For build scripts and proc macros, which our `--target` keeps the user's rustflags from.
    pub host_flags: Vec<String>,
    /// The level at which all other crates are optimised, if not their own.
    pub opt_level: Option<u8>,
    /// Whether async executors get their calls of the runtime.
    pub weaves: bool,
    /// The folder of the [`interposer`], if there is one.
    pub interposer: Option<PathBuf>,
}

impl Mode {
    /// The variables that have cargo use the wrapper, to which a link is put in `folder`.
    pub fn install(&self, folder: &Path) -> Result<[(&'static str, OsString); 2]> {
        let link = folder.join(NAME);
        let this = env::current_exe().with_context(could_not("find", "cargo-racefuzz"))?;
        files::link(&link, &this)?;
        let mode = serde_json::to_string(self).expect("the paths came from cargo as text");
        Ok([("RUSTC_WRAPPER", link.into()), (VARIABLE, mode.into())])
    }
}

/// Adjusts the compiler's command line `words`, and replaces this process with the compiler.
pub fn run(mut words: Vec<OsString>) -> Result<()> {
    // Build scripts are told the wrapper too, and choose their own flags when they use it.
    let is_from_cargo = env::var_os("CARGO_CFG_TARGET_ARCH").is_none();
    let mut variables = Vec::new();
    match env::var(VARIABLE).ok().and_then(|mode| serde_json::from_str(&mode).ok()) {
        Some(Mode::DryRun) => {
            if let Some(output) = output_of(&words) {
                return File::create(&output).map(drop).with_context(could_not("create", &output));
            }
        }
        Some(Mode::Build(adjustments)) => {
            if is_from_cargo {
                adjustments.apply(&mut words);
                variables = adjustments.variables(&words);
            }
            words.splice(..0, adjustments.inner.map(OsString::from));
            if is_from_cargo && adjustments.weaves && compile_woven(&words, &variables)? {
                return Ok(());
            }
        }
        None => {}
    }
    let mut words = words.into_iter();
    let program = words.next().unwrap_or_default();
    let error = Command::new(&program).args(words).envs(variables).exec();
    Err(error).with_context(could_not("run", &program))
}

/// Compiles the crate with [calls woven in](executors), if there are rules for it. False if there are
/// none, or if the compiler refuses the result, so that the crate must be compiled as it is.
fn compile_woven(words: &[OsString], variables: &[(&str, OsString)]) -> Result<bool> {
    let (Some(_), Some(output)) = (values(words, "--target").next(), output_of(words)) else {
        return Ok(false);
    };
    let (overlay, errors) = (output.with_extension("woven"), output.with_extension("unwoven.json"));
    let Some(woven) = executors::weave(words, &overlay)? else { return Ok(false) };
    let (program, arguments) = (&woven[0], &woven[1..]);
    let mut compiler = Command::new(program);
    compiler.args(arguments).envs(variables.iter().cloned());
    // Cargo must not hear of the errors of an attempt that is given up.
    let attempt = compiler.stdout(Stdio::inherit()).output();
    let Output { status, stderr, .. } = attempt.with_context(could_not("run", program))?;
    // Cargo would keep a crate that was left unwoven only because the compiler was killed.
    ensure!(status.code().is_some(), "the compiler was ended by {status}");
    if status.success() {
        _ = fs::remove_file(errors);
        io::stderr().write_all(&stderr)?;
    } else {
        fs::write(&errors, stderr).with_context(could_not("write", &errors))?;
    }
    Ok(status.success())
}

impl Adjustments {
    /// What the compiler's environment gains. Build scripts and proc macros have no runtime to call.
    fn variables(&self, words: &[OsString]) -> Vec<(&'static str, OsString)> {
        let folder = self.interposer.as_deref().filter(|_| values(words, "--target").count() > 0);
        folder.into_iter().flat_map(interposer::variables).collect()
    }

    fn apply(&self, words: &mut Vec<OsString>) {
        if values(words, "--target").next().is_some() {
            link_statically(words);
            let text: Vec<_> = words.iter().map(|word| word.to_string_lossy().into()).collect();
            let is_idle =
                values(words, "--crate-name").any(|name| IDLE_CRATES.iter().any(|it| name == *it));
            let level = self.opt_level.map(|level| if is_idle { 0 } else { level });
            let optimising = level.map(|level| flags::optimising(&text, level));
            words.extend(optimising.into_iter().flatten().map(OsString::from));
        } else if values(words, "--crate-name").next().is_some() {
            words.extend(self.host_flags.iter().map(OsString::from));
        }
    }
}

/// Builds each `dylib` as an rlib too, and has its dependents link that one.
///
/// A `dylib` would bring in the toolchain's `libstd.so`, whose locks call no hooks. And only the
/// executable's own code has sites, with roles and source lines.
fn link_statically(words: &mut Vec<OsString>) {
    let makes =
        |kinds: &[&str]| values(words, "--crate-type").any(|it| kinds.iter().any(|k| it == *k));
    let lacks_rlib = makes(&["dylib"]) && !makes(&["lib", "rlib"]);
    let rlibs: Vec<_> = values(words, "--extern").filter_map(rlib_beside).collect();
    words.extend(lacks_rlib.then(|| "--crate-type=rlib".into()));
    // Given both forms of a crate, `rustc` takes the rlib unless it is told to prefer the other.
    words.extend(rlibs.into_iter().flat_map(|rlib| ["--extern".into(), rlib]));
    if let Some(flag) = words.windows(2).position(|pair| pair == ["-C", "prefer-dynamic"]) {
        words.drain(flag..flag + 2);
    }
}

/// `name=libname.rlib` for `name=libname.so`, if there is such a file. A proc macro has none.
fn rlib_beside(dependency: &OsStr) -> Option<OsString> {
    let rlib = [dependency.as_bytes().strip_suffix(b".so")?, b".rlib"].concat();
    let path = rlib.splitn(2, |&byte| byte == b'=').nth(1)?;
    fs::metadata(OsStr::from_bytes(path)).is_ok().then(|| OsStr::from_bytes(&rlib).into())
}

/// The executable that `words` would write, unless they only ask a question. A library has no such
/// file, but the path is its own too.
fn output_of(words: &[OsString]) -> Option<PathBuf> {
    let folder = Path::new(values(words, "--out-dir").next()?);
    let mut name = values(words, "--crate-name").next()?.to_owned();
    name.extend(
        values(words, "-C")
            .find_map(|it| it.to_str()?.strip_prefix("extra-filename="))
            .map(OsStr::new),
    );
    Some(folder.join(name))
}

/// The values of `option`. Cargo gives each as a word of its own.
fn values<'a>(words: &'a [OsString], option: &'a str) -> impl Iterator<Item = &'a OsStr> {
    words.windows(2).filter(move |pair| pair[0] == option).map(|pair| pair[1].as_os_str())
}
