//! The compiler that cargo would use.

use std::env;
use std::path::{self, Path, PathBuf};
use std::process::Command;

use anyhow::{Result, bail, ensure};
use cargo_metadata::semver::Version;

use super::tool::output_of;

/// The one platform that the runtime supports.
pub const TRIPLE: &str = "x86_64-unknown-linux-gnu";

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
    pub fn of(rustc: &Path) -> Result<Self> {
        let identity = output_of(Command::new(rustc).arg("-vV"))?;
        let release = supported_release(&identity)?.to_owned();
        if !cfg!(all(target_arch = "x86_64", target_os = "linux", target_env = "gnu")) {
            bail!(unsupported("the platform this was installed for"));
        }
        let sysroot = output_of(Command::new(rustc).arg("--print=sysroot"))?.trim_end().into();
        Ok(Self { rustc: rustc.into(), identity, release, sysroot })
    }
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

/// The release in the output of `rustc -vV`, if we support it and its host.
fn supported_release(identity: &str) -> Result<&str> {
    let field = |name| identity.lines().find_map(|line| line.strip_prefix(name));
    let host = field("host: ").unwrap_or("an unknown platform");
    ensure!(host == TRIPLE, unsupported(host));
    let release = field("release: ").unwrap_or("of unknown version");
    ensure!(
        Version::parse(release).is_ok_and(|version| version >= OLDEST_RUSTC),
        "rustc {release} is not supported: rustc {OLDEST_RUSTC} or later is needed; \
         run `rustup update`, or pick another toolchain with `cargo +stable racefuzz`"
    );
    Ok(release)
}

fn unsupported(platform: &str) -> String {
    format!("cannot run on {platform}; only {TRIPLE} (x86-64 Linux with glibc) is supported")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(host: &str, release: &str) -> Result<String> {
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
        assert!(refused.unwrap_err().to_string().starts_with("cannot run on aarch64-apple"));
    }
}
