//! The compiler that cargo would use, and running it and cargo.

use std::env;
use std::ffi::OsStr;
use std::path::{self, Path, PathBuf};
use std::process::{Command, Output};

use cargo_metadata::semver::Version;

use super::{Error, TRIPLE};

/// The oldest release whose flags and standard library we know.
pub const OLDEST_RUSTC: Version = Version::new(1, 95, 0);

/// A supported compiler.
pub struct Toolchain {
    /// The program.
    pub rustc: PathBuf,
    /// The output of `rustc -vV`, which tells one build of the compiler from another.
    pub identity: String,
    /// Its release, such as `1.97.0-nightly`.
    pub release: String,
    /// Its sysroot.
    pub sysroot: PathBuf,
}

impl Toolchain {
    /// Checks that `rustc` is supported.
    pub fn of(rustc: &Path) -> Result<Self, Error> {
        let identity = output_of(Command::new(rustc).arg("-vV"))?;
        let release = supported_release(&identity)?.to_owned();
        if !cfg!(all(target_arch = "x86_64", target_os = "linux", target_env = "gnu")) {
            return Err(Error::UnsupportedPlatform("the platform this was installed for".into()));
        }
        let sysroot = output_of(Command::new(rustc).arg("--print=sysroot"))?.trim_end().into();
        Ok(Self { rustc: rustc.into(), identity, release, sysroot })
    }
}

/// `cargo subcommand`, with the cargo that started this command if one did. Rustup's proxies see to
/// `+toolchain` and `rust-toolchain.toml`.
pub fn cargo(subcommand: &str) -> Command {
    let mut cargo = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()));
    cargo.arg(subcommand);
    cargo
}

/// Where cargo keeps what it downloads.
pub fn cargo_home() -> Option<PathBuf> {
    let given = env::var_os("CARGO_HOME").filter(|folder| !folder.is_empty()).map(PathBuf::from);
    path::absolute(given.or_else(|| Some(env::home_dir()?.join(".cargo")))?).ok()
}

/// The folder of a sysroot that holds our platform's `lib` and `bin`.
pub fn platform_folder(sysroot: &Path) -> PathBuf {
    sysroot.join("lib/rustlib").join(TRIPLE)
}

/// Runs `command` to its end, however that is.
pub fn run(command: &mut Command) -> Result<Output, Error> {
    command.output().map_err(|cause| Error::Spawn { program: command.get_program().into(), cause })
}

/// Runs `command` and returns its standard output. Its standard error is shown only if it fails.
pub fn output_of(command: &mut Command) -> Result<String, Error> {
    let output = run(command)?;
    if !output.status.success() {
        return Err(failure_of(command, &output));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// The error for a `command` that has not done its job.
pub fn failure_of(command: &Command, output: &Output) -> Error {
    let program = Path::new(command.get_program()).file_name();
    let words = program.into_iter().chain(command.get_args().next());
    let stderr = String::from_utf8_lossy(&output.stderr);
    // Progress and warnings come before the cause.
    let said = stderr.split_once("\nerror: ").filter(|_| !stderr.starts_with("error"));
    Error::Tool {
        command: words.map(OsStr::to_string_lossy).collect::<Vec<_>>().join(" "),
        message: match said.map_or(&*stderr, |(_, cause)| cause).trim() {
            "" => output.status.to_string(),
            said => said.trim_start_matches("error: ").to_owned(),
        },
    }
}

/// The release in the output of `rustc -vV`, if we support it and its host.
fn supported_release(identity: &str) -> Result<&str, Error> {
    let field = |name| identity.lines().find_map(|line| line.strip_prefix(name));
    let host = field("host: ").unwrap_or("an unknown platform");
    if host != TRIPLE {
        return Err(Error::UnsupportedPlatform(host.to_owned()));
    }
    let release = field("release: ").unwrap_or("of unknown version");
    match Version::parse(release) {
        Ok(version) if version >= OLDEST_RUSTC => Ok(release),
        _ => Err(Error::UnsupportedToolchain(release.to_owned())),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(host: &str, release: &str) -> Result<String, Error> {
        supported_release(&format!("rustc {release}\nhost: {host}\nrelease: {release}\n"))
            .map(str::to_owned)
    }

    #[test]
    fn accepts_recent_releases_of_any_channel() {
        for release in ["1.95.0", "1.96.0-beta.2", "1.100.0-nightly"] {
            assert_eq!(check(TRIPLE, release).unwrap(), release);
        }
    }

    #[test]
    fn names_the_supported_range() {
        for release in ["1.94.1", "1.95.0-nightly", "garbage"] {
            let message = check(TRIPLE, release).unwrap_err().to_string();
            assert!(message.contains(release) && message.contains("1.95.0 or later"), "{message}");
        }
    }

    #[test]
    fn refuses_other_hosts() {
        let refused = check("aarch64-apple-darwin", "1.95.0");
        assert!(matches!(refused, Err(Error::UnsupportedPlatform(host)) if host.contains("apple")));
    }
}
