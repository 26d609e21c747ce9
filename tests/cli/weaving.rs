//! An executor that is a member of the user's workspace is woven too, and cargo works as it always does.

use std::fs;

use cargo_metadata::MetadataCommand;
use racefuzz_report::Kind;

use crate::support::{Exit, Project, finding};

const EXECUTOR: &str = "a b=c/async-task";

const MANIFEST: &str = r#"
[package]
name = "user"
edition = "2024"

[dependencies]
async-task.path = "a b=c/async-task"

[workspace]
"#;

const EXECUTOR_MANIFEST: &str = r#"
[package]
name = "async-task"
edition = "2021"

[features]
default = ["std"]
std = []
portable-atomic = []
"#;

const TEST: &str = r#"
#[test]
fn in_order() {
    let ((queue, ready), (log, entries)) = (std::sync::mpsc::channel(), std::sync::mpsc::channel());
    for index in 0..2 {
        let (queue, log) = (queue.clone(), log.clone());
        let schedule = move |runnable| queue.send(runnable).unwrap();
        let (runnable, task) = async_task::spawn(async move { log.send(index) }, schedule);
        runnable.schedule();
        task.detach();
    }
    ready.try_iter().for_each(|runnable| _ = runnable.run());
    assert_eq!(entries.try_recv(), Ok(0));
}
"#;

/// A workspace with a copy of async-task in it, and a test that counts on the order of two tasks.
fn workspace() -> Project {
    let query = "metadata --format-version 1 --locked --filter-platform x86_64-unknown-linux-gnu";
    let answer = Project::target("smol").command("cargo").args(query.split(' ')).output().unwrap();
    let packages =
        MetadataCommand::parse(str::from_utf8(&answer.stdout).unwrap()).unwrap().packages;
    let original = packages.iter().find(|package| *package.name == "async-task").unwrap();

    let project = Project::empty();
    for file in original.manifest_path.with_file_name("src").read_dir_utf8().unwrap().flatten() {
        project
            .write(format!("{EXECUTOR}/src/{}", file.file_name()), fs::read(file.path()).unwrap());
    }
    project.write(format!("{EXECUTOR}/Cargo.toml"), EXECUTOR_MANIFEST);
    project.write("Cargo.toml", MANIFEST);
    project.write("src/lib.rs", TEST);
    assert!(project.command("cargo").arg("generate-lockfile").output().unwrap().status.success());
    project
}

#[test]
fn an_executor_is_built_again_only_when_it_is_edited_and_is_named_if_it_no_longer_fits() {
    let project = workspace();
    let fuzz = || project.fuzz("--runs 50");
    finding(&fuzz().only_test(Exit::Found), Kind::Panic);
    let again = fuzz();
    assert!(!again.stderr.contains("Compiling"), "{again}");

    let file = format!("{EXECUTOR}/src/runnable.rs");
    project.write("src/lib.rs", TEST.replace("log.send(index)", "std::rc::Rc::new(index)"));
    fuzz().assert_refused(&[&format!("--> {file}:")]);
    project.write("src/lib.rs", TEST);

    let source = project.read(&file);
    project.write(&file, format!("{source}\nconst BROKEN: u8 = missing;\n"));
    let broken = fuzz();
    broken.assert_refused(&[&format!("--> {}:", project.locate(&file, "BROKEN"))]);
    assert_eq!(broken.stderr.matches("cannot find value").count(), 1, "{broken}");

    project.write(&file, source.replace("pub fn run(self)", "pub fn run(self: Self)"));
    let unwoven = fuzz();
    assert!(
        unwoven.stdout.contains("async tasks") && !unwoven.stdout.contains("... ok ("),
        "{unwoven}"
    );
}
