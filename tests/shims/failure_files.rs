//! Failure files and the page under the shims.

use std::path::PathBuf;
use std::{env, fs, process};

use racefuzz::sync::Mutex;
use racefuzz::sync::atomic::{AtomicU32, Ordering::SeqCst};
use racefuzz::{Config, Kind, Status, Strategy, thread};

/// A folder that goes with the test.
struct Folder(PathBuf);

impl Folder {
    fn new(name: &str) -> Self {
        Self(env::temp_dir().join(format!("racefuzz-{name}-{}", process::id())))
    }

    fn files(&self) -> usize {
        fs::read_dir(&self.0).map_or(0, Iterator::count)
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.0);
    }
}

/// Two threads count, after `chores` unrelated lock operations each.
fn count(chores: u32, is_fixed: bool) -> impl Fn() + Send + Sync + 'static {
    move || {
        let (count, unrelated, guard) = (AtomicU32::new(0), Mutex::new(0), Mutex::new(()));
        let increment = || {
            (0..chores).for_each(|_| *unrelated.lock().unwrap() += 1);
            let _guard = is_fixed.then(|| guard.lock());
            let seen = count.load(SeqCst);
            count.store(seen + 1, SeqCst);
        };
        thread::scope(|scope| _ = [scope.spawn(increment), scope.spawn(increment)]);
        assert_eq!(count.load(SeqCst), 2);
    }
}

#[test]
fn a_failure_that_came_by_chance_is_forced_again() {
    let folder = Folder::new("forced");
    let config = Config::new().seed(1).strategy(Strategy::Random).regressions_dir(&folder.0);
    assert_eq!(config.run(count(0, false)).findings()[0].file, None);
    assert_eq!(folder.files(), 0);
    let config = config.save(true);
    let file = config.run(count(0, false)).findings()[0].file.clone().unwrap();

    let one_run = config.runs(1).strategy(Strategy::Pct);
    assert!(one_run.run(count(50, false)).passed(), "chance alone must not find it");
    let one_run = one_run.regressions(true);
    let again = one_run.run(count(50, false));
    assert_eq!(
        (again.findings()[0].kind, &again.findings()[0].file),
        (Kind::Panic, &Some(file.clone()))
    );
    assert_eq!(folder.files(), 1);
    assert!(again.to_html().contains("let seen = count.load(SeqCst);"));

    let path = file.to_str().unwrap();
    assert_eq!(one_run.replay(path, count(3, false)).status(), Status::Findings);
    let fixed = one_run.run(count(3, true));
    assert!(fixed.passed() && fixed.to_string().contains("was tried"), "{fixed}");

    fs::write(&file, "version: 1\n").unwrap();
    for report in [one_run.run(count(0, true)), one_run.replay(path, count(0, true))] {
        assert!(!report.passed() && report.reason().unwrap().contains("cut off"), "{report}");
    }
}

#[racefuzz::test(seed = 1)]
#[ignore = "it fails, and is run by the test below"]
fn by_attribute() {
    count(0, false)();
}

#[test]
#[ignore = "it is run by the test below"]
#[should_panic]
fn by_function() {
    Config::new().seed(1).check(count(0, false));
}

#[test]
fn only_the_attribute_saves_unasked() {
    let root = Folder::new("root");
    let package = root.0.join("package");
    fs::create_dir_all(&package).unwrap();
    fs::write(root.0.join("Cargo.lock"), "").unwrap();
    let store = Folder(root.0.join("racefuzz-regressions"));
    let run = |test: &str, variables: &[(&str, &str)]| {
        let output = process::Command::new(env::current_exe().unwrap())
            .args(["--ignored", "--exact", &format!("failure_files::{test}")])
            .current_dir(&package)
            .env_remove("RACEFUZZ_SAVE")
            .env_remove("RACEFUZZ_REGRESSIONS")
            .envs(variables.iter().copied())
            .output();
        String::from_utf8(output.unwrap().stdout).unwrap()
    };
    assert!(run("by_function", &[]).contains("1 passed"));
    assert!(run("by_attribute", &[("RACEFUZZ_SAVE", "0")]).contains("1 failed"));
    assert_eq!(store.files(), 0);
    assert!(run("by_attribute", &[("RACEFUZZ_HTML_DIR", "pages")]).contains("saved as"));
    assert_eq!(Folder(package.join("pages")).files(), 1);
    assert!(run("by_attribute", &[]).contains("happens again"));
    assert!(run("by_attribute", &[("RACEFUZZ_REGRESSIONS", "0")]).contains("already saved"));
    assert_eq!(store.files(), 1);

    let name = fs::read_dir(&store.0).unwrap().next().unwrap().unwrap().file_name();
    let path = format!("racefuzz-regressions/{}", name.display());
    let replayed =
        run("by_attribute", &[("RACEFUZZ_REPLAY", &path), ("RACEFUZZ_REGRESSIONS", "0")]);
    assert!(replayed.contains("happens again"), "{replayed}");
}

#[test]
fn a_failure_file_of_an_earlier_release_reproduces_its_bug() {
    let output = process::Command::new(env::current_exe().unwrap())
        .args(["--ignored", "--exact", "failure_files::by_attribute"])
        .envs([
            ("RACEFUZZ_REPLAY", "tests/stored/0.1.0/shims-failure.yaml"),
            ("RACEFUZZ_SAVE", "0"),
        ])
        .output();
    let stdout = String::from_utf8(output.unwrap().stdout).unwrap();
    assert!(stdout.contains("the panic happens again"), "{stdout}");
}
