//! A job that cannot be done ends with status 2 and a message that names the cause.

use std::path::Path;

use crate::support::{Outcome, Project};

#[test]
fn a_build_error() {
    let project = Project::specimens().copy();
    project.write("src/lib.rs", "const ANSWER: u32 = \"forty-two\";");
    project.fuzz("--runs 1").assert_refused(&["mismatched types", "the build failed"]);
}

#[test]
fn no_matching_test() {
    let specimens = Project::specimens();
    specimens.fuzz("nonesuch --runs 1").assert_refused(&["no test matches `nonesuch`"]);
    specimens.fuzz("retries --exact --runs 1").assert_refused(&["no test matches `retries`"]);
}

#[test]
fn no_tests_at_all() {
    let project = Project::specimens().copy();
    project.write("src/lib.rs", "");
    project.fuzz("--runs 1").assert_refused(&["no tests"]);
}

#[test]
fn no_program() {
    Project::specimens().racefuzz("run --runs 1").run().assert_refused(&["no binary to run"]);
}

#[test]
fn no_manifest() {
    Project::empty().fuzz("--runs 1").assert_refused(&["could not find `Cargo.toml`"]);
}

/// Fuzzes with a `rustc` that misstates its version. Cargo remembers the answer, so the project is new.
fn with_compiler(release: &str, host: &str) -> Outcome {
    let rustc = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/cli/fake-rustc.sh");
    let project = Project::specimens().copy();
    let search = project.racefuzz("test --runs 1").env("RUSTC", rustc);
    search.env("FAKE_RELEASE", release).env("FAKE_HOST", host).run()
}

#[test]
fn an_old_toolchain() {
    let outcome = with_compiler("1.70.0", "x86_64-unknown-linux-gnu");
    outcome.assert_refused(&["rustc 1.70.0 is not supported", "or later"]);
}

#[test]
fn a_foreign_host() {
    let outcome = with_compiler("1.95.0", "aarch64-apple-darwin");
    outcome.assert_refused(&["aarch64-apple-darwin", "x86_64-unknown-linux-gnu"]);
}

#[test]
fn a_foreign_target() {
    let search = Project::specimens().racefuzz("test --runs 1");
    let outcome = search.env("CARGO_BUILD_TARGET", "wasm32-wasip2").run();
    outcome.assert_refused(&["wasm32-wasip2", "x86_64-unknown-linux-gnu"]);
}

#[test]
fn an_unwritable_report() {
    // Permissions would not stop root, but nobody can write below a file, or over a folder.
    for path in ["Cargo.toml/report.json", "src"] {
        let outcome = Project::specimens().fuzz(&format!("--runs 1 --json {path}"));
        outcome.assert_refused(&[&format!("cannot write `{path}`")]);
    }
}

#[test]
fn bad_settings() {
    let project = Project::specimens().copy();
    project.write("racefuzz.yaml", "runs: 10\nstratgy: pos\n");
    project.fuzz("").assert_refused(&["racefuzz.yaml", "line 2, column 1", "`stratgy`"]);
}

#[test]
fn missing_candidates() {
    let outcome = Project::specimens().fuzz("--runs 1 --candidates nonesuch.yaml");
    outcome.assert_refused(&["cannot read `nonesuch.yaml`"]);
}

#[test]
fn bad_flags() {
    for (flags, culprit) in [
        ("--runs 0", "--runs"),
        ("--seed abc", "--seed"),
        ("--time soon", "--time"),
        ("--time 0s", "more than zero"),
        ("--cpus 0", "--cpus"),
        ("--strategy psychic", "possible values: auto"),
        ("--strategy pos --candidates races.yaml", "cannot be used with"),
        ("--nonesuch", "--nonesuch"),
    ] {
        Project::specimens().racefuzz(&format!("test {flags}")).run().assert_refused(&[culprit]);
    }
}
