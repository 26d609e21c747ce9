use racefuzz_core::choice::{Answer, ChoiceId, ChoiceKind};
use racefuzz_core::plan::{MemoryModel, Plan, Policy, Subject, TaskOrder};

use super::*;
use crate::files::yaml::tests::hostile_texts;

const HOSTILE: &str = "</script> 'a' \"b\" \\ #c: {d}\u{1b}[31m\n\u{2028}é";

fn anchor(line: &str, text: &str) -> Anchor {
    Anchor { line: line.parse().unwrap(), function: "take".into(), text: text.into(), nth: 1 }
}

/// A panic of `test` at a line that reads `text`.
fn failure(test: &str, text: &str) -> Failure {
    let access = |line, text, does: &str| Access {
        at: anchor(line, text),
        caller: Some(Anchor { nth: 2, ..anchor("src/lib.rs:7", "pool.take();") }),
        does: Some(does.into()),
    };
    let preemption = Preemption {
        before: access("dep-1.0.0/src/lib.rs:41", "n.store(seen + 1);", "atomic-store"),
        occurrence: 3,
        overtaken_by: Some(access(
            "dep-1.0.0/src/lib.rs:40",
            "let seen = n.load();",
            "atomic-load",
        )),
    };
    let slice = |path: &[u32], until| StoredSlice {
        actor: StoredActor { path: path.into(), is_task: false },
        until,
    };
    let config = RunConfig { early_timeouts: true, ..RunConfig::default() };
    Failure {
        test: test.into(),
        target: "my-pool (lib)".into(),
        kind: Kind::Panic,
        message: "\"main\" panicked".into(),
        seed: Seed {
            subject: Subject::new(1, test, SubjectKind::Test),
            plan: Plan::undirected(7, Policy::POS, config),
            check_ordering: false,
        },
        config,
        stops_time: true,
        sites: vec![anchor("src/lib.rs:12", text)],
        inputs: Vec::new(),
        hit: Vec::new(),
        schedule: vec![
            slice(&[], Until::Waits),
            slice(&[2, 10], Until::Preempted(Box::new(preemption))),
            slice(&[1], Until::Yields),
            slice(&[1], Until::Steps(4)),
        ],
        answers: Vec::new(),
    }
}

fn usual() -> Failure {
    failure("pool::takes", "assert_eq!(n, 2, \"lost\");")
}

#[test]
fn format_1_is_written_and_read() {
    insta::assert_snapshot!(usual().to_string());
    let input = |text: &str, choice| Input { name: text.into(), text: text.into(), choice };
    let inputs = vec![input(HOSTILE, u64::MAX), input("null", 0), input("[1, 2]", 1), input("", 2)];
    let with_inputs = Failure { inputs, ..usual() };
    for failure in [usual(), failure(HOSTILE, HOSTILE), failure("null", "12"), with_inputs] {
        assert_eq!(read(failure.to_string().as_bytes()), Ok(failure));
    }
}

#[test]
fn any_text_survives_a_round_trip() {
    for text in hostile_texts() {
        let mut failure = Failure { message: text.clone(), schedule: Vec::new(), ..usual() };
        failure.sites[0].text = text;
        let file = failure.to_string();
        assert_eq!(read(file.as_bytes()), Ok(failure), "{file:?}");
    }
}

/// The answer `option` at the first choice of this `kind` that task 2.10 comes to.
fn stored(kind: ChoiceKind, option: u64) -> Option<StoredAnswer> {
    let actor = StoredActor { path: vec![2, 10], is_task: true };
    let answer = Answer { choice: ChoiceId { actor: actor.key(), kind, occurrence: 0 }, option };
    StoredAnswer::new(answer, actor).inspect(|stored| assert_eq!(stored.answer(), answer))
}

/// A failure with all that tasks add to the format.
fn with_tasks() -> Failure {
    use ChoiceKind::{Branch, Delay, Pending, Spurious};
    let task = StoredActor { path: vec![1], is_task: true };
    let answers = [(Spurious, 1), (Branch, 2), (Pending, 1), (Delay, 1)];
    Failure {
        config: RunConfig {
            task_order: TaskOrder::Runtime,
            max_delay: 1_500_000,
            ..RunConfig::default()
        },
        schedule: vec![StoredSlice { actor: task, until: Until::Waits }],
        answers: answers.map(|(kind, option)| stored(kind, option).unwrap()).into(),
        ..usual()
    }
}

#[test]
fn tasks_and_their_choices_are_written_and_read() {
    let text = with_tasks().to_string();
    insta::assert_snapshot!(text[text.find("settings:").unwrap()..]);
    assert_eq!(read(text.as_bytes()), Ok(with_tasks()));
    let retyped = text.replace("'2.10'", "Task 2.10").replace("runtime", "RUNTIME");
    assert_eq!(read(retyped.as_bytes()), Ok(with_tasks()));
}

#[test]
fn stale_reads_and_the_memory_model_are_written_and_read() {
    let access = usual().preemptions().next().unwrap().overtaken_by.clone();
    let stale = |option| stored(ChoiceKind::Store, option).unwrap();
    let failure = Failure {
        config: RunConfig {
            memory_model: MemoryModel::Sc,
            spurious: false,
            ..RunConfig::default()
        },
        schedule: Vec::new(),
        answers: vec![StoredAnswer { access, ..stale(2) }, stale(1)],
        ..usual()
    };
    let text = failure.to_string();
    let settings = "  memory-model: sc\n  no-spurious: true\n";
    let first =
        "stale-reads:\n- task: '2.10'\n  occurrence: 1\n  older: 2\n  access:\n    at: dep-";
    assert!(text.contains(settings) && text.contains(first), "{text}");
    assert_eq!(read(text.as_bytes()), Ok(failure.clone()));
    assert_eq!(read(text.replace("  older: 1\n", "").as_bytes()), Ok(failure));
    let error = read(text.replace("older: 2", "older: 0").as_bytes()).unwrap_err();
    assert!(error.cause.starts_with("expected a whole number from 1"), "{error}");
}

#[test]
fn plain_and_implied_answers_are_not_stored() {
    assert_eq!(stored(ChoiceKind::Branch, 0), None);
    assert_eq!(stored(ChoiceKind::Waiter, 1), None);
}

#[test]
fn bad_edits_of_tasks_are_named() {
    let text = with_tasks().to_string();
    let edits = [
        ("runtime", "tokio"),
        ("1ms 500us", "1500"),
        ("- task: '1'\n ", "-"),
        ("- task: '1'", "- task: '1'\n  thread: main"),
        ("  first-branch: 3\n", ""),
        ("first-branch: 3", "first-branch: 0"),
        ("delays:", "  first-branch: 2\ndelays:"),
    ];
    let error = |(old, new)| read(text.replace(old, new).as_bytes()).unwrap_err().to_string();
    insta::assert_snapshot!(edits.map(error).join("\n"));
}

#[test]
fn what_editors_do_to_a_file_changes_nothing() {
    let text = usual().to_string();
    let utf16 = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [
        format!("\u{feff}{}", text.replace('\n', " \r\n\r\n")).into_bytes(),
        text.trim_end().into(),
        text.replace("waits", "Waits").replace("true", "TRUE").replace(": panic", ": Panic").into(),
        utf16,
    ] {
        assert_eq!(read(&bytes), Ok(usual()));
    }
}

#[test]
fn a_file_that_is_cut_at_any_byte_says_so() {
    let text = failure("é", HOSTILE).to_string();
    for length in 0..text.trim_end().len() {
        let cause = read(&text.as_bytes()[..length]).unwrap_err().cause;
        let expected = if length == 0 { "is empty" } else { "is cut off" };
        assert!(cause.contains(expected), "after {length} bytes: {cause}");
    }
}

#[test]
fn a_key_without_a_value_counts_as_left_out() {
    let with = |keys: &str| {
        let seed = usual().seed;
        read(
            format!("test: a\ntarget: t\nkind: panic\nseed: {seed}\n{keys}\ncomplete: true")
                .as_bytes(),
        )
    };
    for keys in ["settings:", "settings: null", "settings:\n  cpus:", "inputs:", "schedule: null"] {
        assert_eq!(with(keys).unwrap(), with("").unwrap(), "{keys}");
    }
    assert_eq!(with("sites:\n- at: a.rs:1\n  nth:").unwrap().sites[0].nth, 1);
}

#[test]
fn bad_edits_are_named() {
    let text = usual().to_string();
    let edits = [
        ("version: 1", "version: 2\nnovelty: 1"),
        ("kind: panic", "kind: oops"),
        ("kind: panic\n", ""),
        ("seed: ", "seed: 00"),
        ("cpus: 4", "cpus: 0"),
        ("schedule:", "shedule:"),
        ("lib.rs:12", "lib.rs"),
        ("until: waits", "until: later"),
        ("until: waits", "until: waits\n  steps: 2"),
        ("until: waits", "until: waits\n  occurrence: 2"),
        ("thread: main", "thread: worker"),
        ("  occurrence", "\toccurrence"),
        ("sites:", "meeting:"),
        ("sites:", "<<<<<<< HEAD\nsites:"),
    ];
    let error = |(old, new)| read(text.replace(old, new).as_bytes()).unwrap_err().to_string();
    insta::assert_snapshot!(edits.map(error).join("\n"));
    let newer = read(b"version: 3\nbugs: []\n").unwrap_err().cause;
    assert!(newer.contains("format version 3"), "{newer}");
}

#[test]
fn a_bug_is_the_same_wherever_its_lines_are() {
    let mut moved = Failure { target: "my_pool".into(), schedule: Vec::new(), ..usual() };
    moved.sites[0].line.line += 9;
    assert!(moved.is_same_bug(&usual()));
    assert!(!failure("pool::takes", "assert!(ok);").is_same_bug(&usual()));
    assert!(!Failure { target: "my-pool (bin)".into(), ..usual() }.is_same_bug(&usual()));
}
