//! Misuse of POSIX threads and C's atomics, and uses that only look like it.

use std::process::Command;

use racefuzz_report::{Kind, Status};

use crate::support::{Bench, Exit, finding};

#[test]
fn destroying_an_object_that_is_in_use_is_a_finding() {
    let bench = Bench::new();
    let [buggy, fixed] = [&[][..], &["-DFIXED"]].map(|it| bench.build("failures/destroyed.c", it));
    let blocking = ["cond", "cnd", "barrier"].map(|object| (object, Kind::Deadlock));
    let others = ["sem", "mutex", "mtx", "rwlock", "spin"].map(|object| (object, Kind::DataRace));
    let source = std::fs::read_to_string(Bench::sources().join("failures/destroyed.c")).unwrap();
    for (object, kind) in blocking.into_iter().chain(others) {
        let search = |program| bench.on("exec --seed 1 --runs 30", &[program, object]);
        let test = search(&buggy).only_test(Exit::Found);
        let mut lines = finding(&test, kind).sites.iter().map(|it| it.location.line as usize);
        let destroys = |line| source.lines().nth(line - 1).unwrap().contains("_destroy(");
        assert!(lines.any(destroys), "{object}: {test:#?}");
        assert_eq!(search(&fixed).only_test(Exit::Clean).status, Status::Clean, "{object}");
    }
}

#[test]
fn a_waiter_on_a_global_condition_variable_hangs_the_exit() {
    let bench = Bench::new();
    let program = bench.build("failures/waiter_at_exit.cpp", &[]);
    finding(
        &bench.on("exec --seed 1 --runs 100", &[&program]).only_test(Exit::Found),
        Kind::Deadlock,
    );
}

#[test]
fn a_failed_exchange_races_with_a_write_and_not_with_a_read() {
    let bench = Bench::new();
    for (compiler, widths) in [("cc", &["8", "16", "32", "64", "128"][..]), ("c++", &["64"])] {
        let program = bench.path(compiler);
        bench.succeed(&[compiler, "failures/exchange.c", "-o", &program]);
        for &width in widths {
            let search = |how, which| {
                bench.on(&format!("{how} --seed 1 --runs 40"), &[&program, width, which])
            };
            for how in ["exec", "verify"] {
                assert_eq!(search(how, "fails").only_test(Exit::Clean).status, Status::Clean);
            }
            for which in ["succeeds", "overwritten"] {
                finding(&search("exec", which).only_test(Exit::Found), Kind::DataRace);
            }
        }
    }
}

#[test]
fn keys_that_a_shared_librarys_constructor_makes_have_their_destructors() {
    let (bench, source) = (Bench::new(), "conformance/early_keys.c");
    let library = bench.path("libkeys.so");
    let mut compile = Command::new("cc");
    compile.args(["-DLIBRARY", "-shared", "-fPIC", source, "-o", &library]);
    assert!(compile.current_dir(Bench::sources()).status().unwrap().success());
    let program = bench.path("early_keys");
    bench.succeed(&["cc", source, &library, "-o", &program]);
    assert!(Command::new(&program).status().unwrap().success());
    bench.assert_clean(&program, 20);
}

#[test]
fn what_has_no_faithful_model_is_named() {
    let bench = Bench::new();
    let program = bench.build("failures/uncontrolled.c", &[]);
    for which in ["ceiling", "real-time", "process-shared"] {
        let test = bench.on("exec --seed 1 --runs 5", &[&program, which]).only_test(Exit::NotDone);
        assert_eq!(test.status, Status::Error);
        let reason = test.reason.unwrap();
        assert!(reason.contains(which) && reason.contains("uncontrolled.c:"), "{reason}");
    }
}
