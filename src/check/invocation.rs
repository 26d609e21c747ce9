//! How a search was started, and so how the user repeats what it has found.

use std::path::{Path, PathBuf};

/// How a search was started, which decides how it is repeated.
#[derive(Clone)]
pub enum Invocation {
    /// By a method of `Config` that ignores `RACEFUZZ_REPLAY`.
    Methods,
    /// By `check`, in a process that this command starts.
    Variables(String),
}

impl Invocation {
    /// For a `check` on the calling thread.
    pub fn variables() -> Self {
        let arguments = std::env::args_os().map(|word| word.to_string_lossy().into_owned());
        Self::Variables(command(&executable(), std::thread::current().name(), arguments))
    }

    /// What repeats the run of a finding's `seed`.
    pub fn replay(&self, seed: &str) -> String {
        match self {
            Self::Methods => format!("Config::replay({seed:?}, …)"),
            Self::Variables(command) => format!("RACEFUZZ_REPLAY={seed} {command}"),
        }
    }

    /// What repeats the campaign of `seed`.
    pub fn campaign(&self, seed: u64) -> String {
        match self {
            Self::Methods => format!("Config::seed({seed})"),
            Self::Variables(_) => format!("RACEFUZZ_SEED={seed}"),
        }
    }
}

/// The cargo target of this executable.
pub fn target() -> String {
    let executable = executable();
    test_target(&executable).unwrap_or_else(|| stem(&executable))
}

fn executable() -> PathBuf {
    std::env::current_exe().unwrap_or_default()
}

fn stem(executable: &Path) -> String {
    executable.file_stem().unwrap_or_default().to_string_lossy().into()
}

/// Cargo calls an executable `<target>-<hash>` if it holds tests.
fn test_target(executable: &Path) -> Option<String> {
    let is_hash = |text: &str| text.len() == 16 && text.bytes().all(|b| b.is_ascii_hexdigit());
    stem(executable).rsplit_once('-').filter(|(_, hash)| is_hash(hash)).map(|(name, _)| name.into())
}

/// libtest names a test's thread after it, whatever name the `Config` has. A program is repeated
/// just as it was started.
fn command(
    executable: &Path,
    thread: Option<&str>,
    arguments: impl Iterator<Item = String>,
) -> String {
    match (test_target(executable), thread) {
        (Some(_), None | Some("main")) => "cargo test".into(),
        (Some(_), Some(test)) => format!("cargo test {}", quoted(test.into())),
        (None, _) if stem(executable) == "rust_out" => "cargo test --doc".into(),
        (None, _) => arguments.map(quoted).collect::<Vec<_>>().join(" "),
    }
}

/// As a POSIX shell needs it.
fn quoted(word: String) -> String {
    let is_plain = |c: char| c.is_alphanumeric() || "_-./:=,+@".contains(c);
    if !word.is_empty() && word.chars().all(is_plain) {
        return word;
    }
    format!("'{}'", word.replace('\'', r"'\''"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_executable_has_its_command() {
        let tests = "target/debug/deps/pool-0123456789abcdef";
        for (executable, thread, expected) in [
            (tests, Some("idle::wakes"), "cargo test idle::wakes"),
            (tests, Some("main"), "cargo test"),
            (tests, None, "cargo test"),
            ("/tmp/rustdoctest1/rust_out", Some("main"), "cargo test --doc"),
            ("target/debug/my-demo", Some("main"), r"target/debug/my-demo -n 'it'\''s $2' ''"),
        ] {
            let arguments = [executable, "-n", "it's $2", ""].map(String::from).into_iter();
            assert_eq!(command(Path::new(executable), thread, arguments), expected);
        }
    }
}
