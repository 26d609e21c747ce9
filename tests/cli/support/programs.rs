//! Other programs that some tests need.

use std::io::Write;
use std::process::Command;

/// The variable that makes a missing program a failure, as it must be in CI.
const REQUIRED: &str = "RACEFUZZ_TEST_NEEDS_PROGRAMS";

/// The first of `names` whose `--version` mentions `maker`. Without one the test is to be skipped,
/// and this says so.
pub fn installed(names: &[&'static str], maker: &str) -> Option<&'static str> {
    let found = names.iter().copied().find(|name| {
        let version = Command::new(name).arg("--version").output();
        version.is_ok_and(|said| String::from_utf8_lossy(&said.stdout).contains(maker))
    });
    if found.is_none() {
        assert!(std::env::var_os(REQUIRED).is_none(), "{} is not installed", names[0]);
        // Unlike `eprintln!`, this is not captured.
        let _ = writeln!(std::io::stderr(), "SKIPPED a test: {} is not installed", names[0]);
    }
    found
}
