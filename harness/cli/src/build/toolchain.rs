//! The compiler and the configuration that cargo would use in the current folder.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use cargo_config2::{Config, TargetTriple};
use cargo_metadata::semver::Version;

use super::{Error, TRIPLE};

/// The oldest release whose flags and standard library we know.
pub const OLDEST_RUSTC: Version = Version::new(1, 95, 0);

/// A supported compiler, and cargo's configuration.
pub struct Toolchain {
    /// Configuration files and environment variables, resolved as cargo does.
    pub config: Config,
    /// The output of `rustc -vV`, which tells one build of the compiler from another.
    pub identity: String,
    /// Its release, such as `1.97.0-nightly`.
    pub release: String,
    /// Its sysroot.
    pub sysroot: PathBuf,
}

impl Toolchain {
    /// Finds the toolchain and checks that it is supported. Rustup's proxies see to `+toolchain`
    /// and `rust-toolchain.toml`.
    pub fn detect() -> Result<Self, Error> {
        let config = Config::load().map_err(Error::Config)?;
        let rustc = || Command::new(config.build.rustc.as_deref().unwrap_or(Path::new("rustc")));
        let identity = output_of(rustc().arg("-vV"))?;
        let release = supported_release(&identity)?.to_owned();
        if !cfg!(all(target_arch = "x86_64", target_os = "linux", target_env = "gnu")) {
            return Err(Error::UnsupportedPlatform("the platform this was installed for".into()));
        }
        check_targets(config.build.target.as_deref().unwrap_or_default())?;
        let sysroot = output_of(rustc().arg("--print=sysroot"))?.trim_end().into();
        Ok(Self { config, identity, release, sysroot })
    }

    /// A command that runs `cargo subcommand`.
    pub fn cargo(&self, subcommand: &str) -> Command {
        let mut cargo = Command::new(self.config.cargo());
        cargo.arg(subcommand);
        cargo
    }

    /// The rustflags that a plain `cargo test` would use. `overrides` are the values of `--config`.
    pub fn user_rustflags(&self, overrides: &[String]) -> Result<Vec<String>, Error> {
        if let Some(culprit) = overrides.iter().find(|value| sets_rustflags(value)) {
            return Err(Error::RustflagsInConfigFlag(culprit.clone()));
        }
        Ok(self.config.rustflags(TRIPLE).map_err(Error::Config)?.unwrap_or_default().flags)
    }
}

/// The folder of a sysroot that holds our platform's `lib` and `bin`.
pub fn platform_folder(sysroot: &Path) -> PathBuf {
    sysroot.join("lib/rustlib").join(TRIPLE)
}

/// Runs `command` and returns its standard output. Its standard error is shown only if it fails.
pub fn output_of(command: &mut Command) -> Result<String, Error> {
    let program = PathBuf::from(command.get_program());
    let output =
        command.output().map_err(|cause| Error::Spawn { program: program.clone(), cause })?;
    if output.status.success() {
        return Ok(String::from_utf8_lossy(&output.stdout).into_owned());
    }
    let words = program.file_name().into_iter().chain(command.get_args().next());
    let stderr = String::from_utf8_lossy(&output.stderr);
    Err(Error::Tool {
        command: words.map(OsStr::to_string_lossy).collect::<Vec<_>>().join(" "),
        message: match stderr.trim() {
            "" => output.status.to_string(),
            said => said.trim_start_matches("error: ").to_owned(),
        },
    })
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

/// Checks that `build.target` is unset or includes our platform.
fn check_targets(targets: &[TargetTriple]) -> Result<(), Error> {
    let triples: Vec<_> = targets.iter().map(TargetTriple::triple).collect();
    if triples.is_empty() || triples.contains(&TRIPLE) || triples.contains(&"host-tuple") {
        Ok(())
    } else {
        Err(Error::ForeignTarget(triples.join(", ")))
    }
}

/// Whether a value of `--config`, which is TOML or the path of a TOML file, sets rustflags.
fn sets_rustflags(value: &str) -> bool {
    fn has_rustflags(table: &toml::Table) -> bool {
        table.contains_key("rustflags")
            || table.values().filter_map(toml::Value::as_table).any(has_rustflags)
    }
    let text = fs::read_to_string(value).unwrap_or_else(|_| value.to_owned());
    text.parse().is_ok_and(|table| has_rustflags(&table))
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

    #[test]
    fn refuses_only_wholly_foreign_targets() {
        let wasm = || TargetTriple::from("wasm32-wasip2");
        assert!(check_targets(&[]).is_ok());
        assert!(check_targets(&[wasm(), TRIPLE.into()]).is_ok());
        assert!(matches!(check_targets(&[wasm()]), Err(Error::ForeignTarget(_))));
    }

    #[test]
    fn sees_rustflags_in_config_overrides() {
        assert!(sets_rustflags("build.rustflags=['--cfg=a']"));
        assert!(sets_rustflags("target.'cfg(unix)'.rustflags='-g'"));
        assert!(!sets_rustflags("env.NOTE='rustflags'"));
        assert!(!sets_rustflags("not toml"));
    }
}
