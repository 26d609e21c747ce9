//! However cargo is configured, the command has the tests of `cargo test`, and starts them alike.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use racefuzz_report::Kind;

use crate::support::{Exit, Project, finding};

const TARGET: &str = "target.x86_64-unknown-linux-gnu";
const RUNNER_VARIABLE: &str = "CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_RUNNER";

/// Which of its tests exist depends on how it is compiled.
const LIBRARY: &str = "
    #![allow(unexpected_cfgs)]
    #![cfg_attr(benches, feature(test))]
    #[test] fn always() {}
    #[test] #[cfg(mine)] fn mine() {}
    #[test] #[cfg(mine_in_script)] fn mine_in_script() {}
    #[test] #[cfg(wrapped)] fn wrapped() {}
    #[test] #[cfg(not(debug_assertions))] fn without_assertions() {}
    #[test] #[cfg(target_feature = \"sse4.2\")] fn newer_cpu() {}
    #[cfg(benches)] extern crate test;
    #[cfg(benches)] #[bench] fn benchmark(_: &mut test::Bencher) {}
";

const BUILD_SCRIPT: &str = r#"
    #![allow(unexpected_cfgs)]
    fn main() {
        println!("cargo::rerun-if-changed=build.rs");
        if cfg!(mine) { println!("cargo::rustc-cfg=mine_in_script"); }
    }
"#;

/// A runner that lists its own arguments, folder and variables as if they were tests.
const RUNNER: &str = r#"
    echo "in $PWD: test"
    env | grep -E '^(SEEN|CARGO_PKG_NAME|CARGO_ENCODED|CARGO_INCR|RUSTC_WRAPPER|RACEFUZZ_WRAPPER)' |
        sort | sed 's/$/: test/'
    while [ ! -x "$1" ]; do echo "given $1: test"; shift; done
    "$@"
"#;

/// A package without dependencies, with these files.
fn package(files: &[(&str, &str)]) -> Project {
    let project = Project::empty();
    project.write("Cargo.toml", "package = { name = 'tiny', edition = '2024' }");
    files.iter().for_each(|(file, text)| _ = project.write(file, text));
    let locked = project.command(env!("CARGO")).args(["generate-lockfile", "-q"]).status();
    assert!(locked.unwrap().success());
    project
}

fn write_script(project: &Project, file: &str, body: &str) {
    // While this process has a file open for writing, so have the children of other tests, and it
    // cannot be run. So another process writes it.
    let draft = project.write("draft", format!("#!/bin/sh\n{body}"));
    fs::set_permissions(&draft, Permissions::from_mode(0o755)).unwrap();
    assert!(project.command("cp").args(["draft", file]).status().unwrap().success());
}

/// One way to configure cargo.
#[derive(Debug, Default)]
struct Way<'a> {
    /// The text of `.cargo/config.toml`.
    file: &'a str,
    flags: &'a [&'a str],
    env: &'a [(&'a str, &'a str)],
}

impl<'a> Way<'a> {
    fn file(file: &'a str) -> Self {
        Self { file, ..Self::default() }
    }

    fn flags(flags: &'a [&'a str]) -> Self {
        Self { flags, ..Self::default() }
    }

    fn env(env: &'a [(&'a str, &'a str)]) -> Self {
        Self { env, ..Self::default() }
    }
}

/// Asserts that both commands list the same tests in each way, and that the way has had its effect:
/// the list has the text that is given with it.
fn compare(project: &Project, ways: &[(Way<'_>, &str)]) {
    let mut differences = Vec::new();
    for (way, effect) in ways {
        project.write(".cargo/config.toml", way.file);
        let list = |command: &mut Command| {
            let output = command.envs(way.env.iter().copied()).output().unwrap();
            if !output.status.success() {
                return String::from_utf8(output.stderr).unwrap();
            }
            let stdout = String::from_utf8(output.stdout).unwrap();
            let entries = stdout.lines().filter_map(|line| line.rsplit_once(": "));
            entries.map(|(name, _)| format!("{name};")).collect()
        };
        let mut cargo = project.command(env!("CARGO"));
        let native = list(cargo.args(["test", "--lib"]).args(way.flags).args(["--", "--list"]));
        assert!(native.contains("always;") && native.contains(effect), "{way:?}: {native}");
        let ours = list(project.racefuzz("test --lib --list").command.args(way.flags));
        if ours != native {
            differences.push(format!("{way:?}\n  cargo:    {native}\n  racefuzz: {ours}"));
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

#[test]
fn rustflags_from_every_source_choose_the_tests() {
    let build = "build.rustflags = ['--cfg', 'mine']";
    let project = package(&[("src/lib.rs", LIBRARY), (".cargo/more.toml", build)]);
    let by_name = format!("{TARGET}.rustflags = '--cfg mine'\nbuild.rustflags = '--cfg wrapped'");
    let mine = "always;mine;";
    let ways = [
        (Way::file(build), mine),
        (Way::file("include = ['more.toml']"), mine),
        (Way::file(&by_name), mine),
        (Way::file("target.'cfg(unix)'.rustflags = '--cfg mine'"), mine),
        (Way::flags(&["--config", ".cargo/more.toml"]), mine),
        (
            Way {
                file: "build.rustflags = ['--cfg']",
                ..Way::flags(&["--config=build.rustflags=['mine']"])
            },
            mine,
        ),
        (Way::env(&[("RUSTFLAGS", "--cfg mine")]), mine),
        (Way::env(&[("CARGO_ENCODED_RUSTFLAGS", "--cfg\x1fmine")]), mine),
        (Way::env(&[("CARGO_BUILD_RUSTFLAGS", "--cfg mine")]), mine),
        (Way { file: build, ..Way::env(&[("RUSTFLAGS", "")]) }, ""),
    ];
    compare(&project, &ways);
}

#[test]
fn rustflags_reach_build_scripts_unless_a_target_is_named() {
    let project = package(&[("src/lib.rs", LIBRARY), ("build.rs", BUILD_SCRIPT)]);
    let flags = || Way::env(&[("RUSTFLAGS", "--cfg mine")]);
    let named = Way { file: "build.target = 'host-tuple'", ..flags() };
    compare(&project, &[(named, "mine;"), (flags(), "mine;mine_in_script;")]);
}

#[test]
fn profiles_and_code_generation_flags_choose_the_tests() {
    let ways = [
        (Way::flags(&["--config=profile.dev.debug-assertions=false"]), "without_assertions"),
        (Way::env(&[("RUSTFLAGS", "-O")]), "without_assertions"),
        (Way::env(&[("RUSTFLAGS", "-Ctarget-cpu=x86-64-v2")]), "newer_cpu"),
        (Way::env(&[("RUSTFLAGS", "--cfg=benches"), ("RUSTC_BOOTSTRAP", "1")]), "benchmark"),
    ];
    compare(&package(&[("src/lib.rs", LIBRARY)]), &ways);
}

#[test]
fn the_users_wrappers_and_linker_are_used() {
    let project = package(&[("src/lib.rs", LIBRARY)]);
    write_script(&project, "wrap", r#"exec "$@" --cfg wrapped"#);
    write_script(&project, "my-cc", r#"echo "$@" >>linked; exec cc "$@""#);
    let linker = format!("{TARGET}.linker = './my-cc'\nbuild.rustc-wrapper = './wrap'");
    let ways = [
        (Way::file(&linker), "wrapped"),
        (Way::flags(&["--config=build.rustc-workspace-wrapper='./wrap'"]), "wrapped"),
    ];
    compare(&project, &ways);
    assert!(project.read("linked").contains("-lracefuzz_runtime"));
}

#[test]
fn runners_and_variables_from_every_source_apply() {
    let variables = "[env]\nSEEN_PLAIN = 'file'\nSEEN_FORCED = { value = 'file', force = true }\n\
        SEEN_RELATIVE = { value = 'src', relative = true }";
    let project = package(&[("src/lib.rs", LIBRARY), (".cargo/more.toml", variables)]);
    write_script(&project, "run", RUNNER);
    write_script(&project, "my run", RUNNER);
    let [string, array] =
        ["'./run a'", r#"['./my run', "it's", 'b c']"#].map(|it| format!("{TARGET}.runner = {it}"));
    let included = format!("include = ['more.toml']\n{string}");
    let [string_flag, array_flag] = [&string, &array].map(|it| ["--config", it]);
    let shell = [("SEEN_PLAIN", "shell"), ("SEEN_FORCED", "shell")];
    let ways = [
        (Way::file(&string), "given a;"),
        (Way::file(&array), "given it's;given b c;"),
        (Way::file("target.'cfg(unix)'.runner = './run a'"), "given a;"),
        (Way::flags(&string_flag), "given a;"),
        (Way::flags(&array_flag), "given b c;"),
        (Way { file: &array, ..Way::env(&[(RUNNER_VARIABLE, "./run a")]) }, "given a;"),
        (Way { file: &string, ..Way::flags(&["--config=env.SEEN='flag'"]) }, "SEEN=flag;"),
        (Way::file(&included), "/src;"),
        (Way { file: &included, ..Way::env(&shell) }, "SEEN_FORCED=file;SEEN_PLAIN=shell;"),
    ];
    compare(&project, &ways);
}

#[test]
fn tests_and_programs_are_fuzzed_through_the_runner() {
    let source = r#"
        use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

        #[cfg_attr(test, test)]
        fn main() {
            let seen = ["BY_RUNNER", "BY_FLAG"].map(|name| std::env::var(name).unwrap()).join(" ");
            let count = AtomicU32::new(0);
            let add = || count.store(count.load(SeqCst) + 1, SeqCst);
            std::thread::scope(|scope| (scope.spawn(add), add()).1);
            assert_eq!(count.into_inner(), 2, "lost with {seen}");
        }
    "#;
    let runner = format!("{TARGET}.runner = './run'");
    let project = package(&[("src/main.rs", source), (".cargo/config.toml", &runner)]);
    // It stays the test's parent.
    write_script(&project, "run", r#"BY_RUNNER=runner "$@"; exit"#);
    for command in ["test", "run --workspace"] {
        let flag = "--config env.BY_FLAG='flag'";
        let search = project.racefuzz(&format!("{command} --seed 1 --runs 200 {flag}"));
        let test = search.run().only_test(Exit::Found);
        let panic = finding(&test, Kind::Panic);
        assert!(panic.message.contains("lost with runner flag"), "{test:#?}");
        let replay = project.racefuzz(&format!("replay {} {flag}", panic.seed));
        replay.run().report(Exit::Found);
    }

    let missing = project.racefuzz("test --runs 1").env(RUNNER_VARIABLE, "./nonesuch");
    missing.run().assert_refused(&["runner", "nonesuch"]);
    let bare = project.racefuzz("test --runs 1").env(RUNNER_VARIABLE, "env -i").run();
    assert!(bare.only_test(Exit::NotDone).reason.unwrap().contains("runner, `env`"), "{bare}");
}

#[test]
fn one_test_thread_keeps_tests_from_overlapping() {
    // Each run notes its test.
    let source = r#"
        fn note(name: &str) {
            let script = format!("echo {name} >>log");
            std::process::Command::new("sh").args(["-c", &script]).status().unwrap();
            std::thread::spawn(|| ()).join().unwrap();
        }
        #[test] fn a() { note("a") }
        #[test] fn b() { note("b") }
    "#;
    let file = "env.RUST_TEST_THREADS = '1'";
    let project = package(&[("src/lib.rs", source), (".cargo/config.toml", file)]);
    project.fuzz("--runs 20 --jobs 4").report(Exit::Clean);
    let log = project.read("log");
    assert!(log.starts_with("a") && log.ends_with("b\n") && log.lines().is_sorted(), "{log}");

    let search = |flags| project.racefuzz(flags).env("RUST_TEST_THREADS", "0").run();
    search("test --runs 1").assert_refused(&["RUST_TEST_THREADS is `0`"]);
    search("test --runs 1 -- --test-threads 2").report(Exit::Clean);
}

#[test]
fn a_dylib_dependency_is_instrumented_like_any_other() {
    let manifest = |name: &str, rest: &str| {
        format!("package = {{ name = '{name}', edition = '2024' }}\n{rest}")
    };
    let inner = "
        static mut COUNT: u32 = 0;
        #[inline(never)]
        pub fn count() { unsafe { COUNT = std::hint::black_box(COUNT) + 1 } } // Unguarded.
    ";
    let tests = "
        fn twice(work: impl Fn() + Sync) {
            std::thread::scope(|scope| (scope.spawn(&work), work()).1);
        }
        #[test] fn once() {
            let cell = std::sync::OnceLock::new();
            twice(|| assert_eq!(**cell.get_or_init(|| Box::new(1)), 1));
        }
        #[test] fn racy() { twice(outer::count) }
    ";
    let dylib = "lib.crate-type = ['dylib']";
    let project = package(&[
        ("Cargo.toml", &manifest("tiny", "dependencies.outer.path = 'outer'")),
        ("src/lib.rs", tests),
        (
            "outer/Cargo.toml",
            &manifest("outer", &format!("{dylib}\ndependencies.inner.path = '../inner'")),
        ),
        ("outer/src/lib.rs", "pub use inner::count;"),
        ("inner/Cargo.toml", &manifest("inner", dylib)),
        ("inner/src/lib.rs", inner),
    ]);
    project.fuzz("once --runs 300").report(Exit::Clean);
    let racy = project.fuzz("racy --runs 300").only_test(Exit::Found);
    let at = &finding(&racy, Kind::DataRace).sites[0].location;
    assert_eq!(format!("{}:{}", at.file, at.line), project.locate("inner/src/lib.rs", "Unguarded"));
}

#[test]
fn a_dylib_that_cargo_did_not_build_is_refused() {
    let library = "#[test] fn calls() { outside::call() }";
    let project = package(&[("src/lib.rs", library), ("outside.rs", "pub fn call() {}")]);
    let mut rustc = project.command("rustc");
    rustc.args(["outside.rs", "--crate-type=dylib", "-Cprefer-dynamic"]);
    assert!(rustc.status().unwrap().success());
    let search = project.racefuzz("test --runs 1").env("LD_LIBRARY_PATH", ".");
    let outcome = search.env("RUSTFLAGS", "--extern outside=liboutside.so").run();
    outcome.assert_refused(&["links `std` as a shared library"]);
}
