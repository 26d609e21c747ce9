//! What needs a process of its own: environment variables, and libtest's output. Each test starts
//! this executable again on some of the [`subjects`].

use std::path::Path;
use std::process::Command;

use serde_json::Value;

const CHILD: &str = "SHIMS_TEST_CHILD";

/// Tests that do nothing except in a child process.
mod subjects {
    use racefuzz::{Strategy, thread};

    use crate::runs::{OnDrop, config, lost_update};

    fn is_child() -> bool {
        std::env::var_os(super::CHILD).is_some()
    }

    #[test]
    fn racy() {
        if is_child() {
            racefuzz::model(lost_update);
        }
    }

    #[test]
    fn clean() {
        if is_child() {
            config().strategy(Strategy::Auto).check(|| {
                let flag = racefuzz::sync::Mutex::new(0);
                thread::scope(|scope| {
                    scope.spawn(|| *flag.lock().unwrap() += 1);
                    *flag.lock().unwrap() += 1;
                });
                assert!(thread::spawn(|| panic!("kept within its run")).join().is_err());
            });
        }
    }

    #[test]
    fn panics_twice() {
        if is_child() {
            config().check(|| {
                let _second = OnDrop(|| panic!("the second"));
                panic!("the first");
            });
        }
    }

    /// Panics while a run is under way on another OS thread.
    #[test]
    fn ordinary() {
        if is_child() {
            let (started, has_started) = std::sync::mpsc::channel();
            std::thread::spawn(move || {
                config().run(move || {
                    started.send(()).unwrap();
                    std::thread::sleep(std::time::Duration::from_secs(1));
                })
            });
            has_started.recv().unwrap();
            panic!("an ordinary failure");
        }
    }
}

/// Whether the subjects passed, and all that was printed.
fn run(subjects: &[&str], variables: &[(&str, &str)]) -> (bool, String) {
    let mut command = Command::new(std::env::current_exe().unwrap());
    for (name, _) in std::env::vars_os() {
        if name.to_string_lossy().starts_with("RACEFUZZ_") {
            command.env_remove(name);
        }
    }
    let names = subjects.iter().map(|name| format!("process::subjects::{name}"));
    command.args(["--exact", "--show-output"]).args(names);
    let output = command.env(CHILD, "1").envs(variables.iter().copied()).output().unwrap();
    (output.status.success(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

/// The JSON reports of `clean` and `racy`.
fn reports(folder: &str, variables: &[(&str, &str)]) -> [Value; 2] {
    let folder =
        Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{folder}-{}", std::process::id()));
    let json = [("RACEFUZZ_JSON_DIR", folder.to_str().unwrap())];
    run(&["clean", "racy"], &[variables, &json].concat());
    let reports = ["clean", "racy"].map(|name| {
        let file = folder.join(format!("shims.process.subjects.{name}.json"));
        serde_json::from_slice(&std::fs::read(file).unwrap()).unwrap()
    });
    std::fs::remove_dir_all(folder).unwrap();
    reports
}

#[test]
fn variables_override_the_settings() {
    let variables = [("RACEFUZZ_SEED", "9"), ("RACEFUZZ_RUNS", "7"), ("RACEFUZZ_STRATEGY", "")];
    let [clean, _] = reports("override", &variables);
    assert_eq!((&clean["seed"], &clean["tests"][0]["runs"]), (&9.into(), &7.into()));
    assert_ne!(clean["tests"][0]["candidates"]["predicted"], 0);
    let [clean, _] = reports("strategy", &[("RACEFUZZ_STRATEGY", "random")]);
    assert_eq!(clean["tests"][0]["candidates"]["predicted"], 0);
}

#[test]
fn a_seed_replays_in_another_process_and_only_in_its_own_test() {
    let [_, racy] = reports("search", &[("RACEFUZZ_SEED", "1")]);
    let found = &racy["tests"][0]["findings"][0];
    let [clean, racy] = reports("replay", &[("RACEFUZZ_REPLAY", found["seed"].as_str().unwrap())]);
    assert_eq!((&racy["tests"][0]["runs"], &clean["tests"][0]["runs"]), (&1.into(), &200.into()));
    assert_eq!(racy["tests"][0]["findings"][0]["schedule"], found["schedule"]);
}

#[test]
fn a_bad_variable_is_named() {
    for (name, value) in [
        ("RACEFUZZ_SEED", "-1"),
        ("RACEFUZZ_RUNS", "0"),
        ("RACEFUZZ_STRATEGY", "fastest"),
        ("RACEFUZZ_REPLAY", "12"),
    ] {
        let (passed, output) = run(&["clean"], &[(name, value)]);
        assert!(!passed && output.contains(&format!("{name}={value:?} is not")), "{output}");
    }
}

#[test]
fn each_test_has_its_own_panics_in_its_output() {
    let (passed, output) = run(&["clean", "ordinary", "racy"], &[("RACEFUZZ_SEED", "1")]);
    let section = |name| {
        let header = format!("---- process::subjects::{name} stdout ----");
        output.split(&header).nth(1).and_then(|rest| rest.split("\n---- ").next()).unwrap_or("")
    };
    assert!(!passed && output.contains("1 passed; 2 failed"), "{output}");
    assert!(section("ordinary").contains("an ordinary failure"), "{output}");
    assert!(section("racy").contains("error[panic]: assertion"), "{output}");
    assert!(section("racy").contains("replay: RACEFUZZ_REPLAY="), "{output}");
    assert!(!output.contains("kept within its run"), "{output}");
}

#[test]
fn a_panic_while_unwinding_ends_the_process_and_says_why() {
    let (passed, output) = run(&["panics_twice"], &[]);
    assert!(!passed, "{output}");
    for part in ["the first", "the second", "racefuzz: a destructor panicked"] {
        assert!(output.contains(part), "{output}");
    }
}
