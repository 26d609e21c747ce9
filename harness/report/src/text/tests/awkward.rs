//! Findings that are large, or whose text and sources are not what one would hope.

use insta::assert_snapshot;

use super::*;

const DINNER: &str = "let left = forks[i].lock();\nlet right = forks[j].lock();\n";

#[test]
fn fifty_threads_alike() {
    let file = File::new("src/lib.rs", DINNER);
    let sites =
        (1..=50).map(|n| participant(&format!("thread {n}"), "waits for lock A", file.at(1, 12)));
    assert_snapshot!(error(&finding(Kind::Deadlock, "no thread can run", sites)));
}

#[test]
fn fifty_threads_unlike() {
    let file = File::new("src/lib.rs", DINNER);
    let sites = (1..=50).flat_map(|n| {
        let thread = format!("thread {n}");
        [
            participant(&thread, &format!("waits for lock {}", n % 50 + 1), file.at(2, 13)),
            participant(&thread, &format!("holds lock {n}"), file.at(1, 12)),
        ]
    });
    assert_snapshot!(error(&finding(Kind::Deadlock, "no thread can run", sites)));
}

#[test]
fn two_places_on_one_line() {
    let file = File::new("src/lib.rs", "let both = (a.lock(), b.lock());\n");
    let sites = [
        participant("thread 1", "waits for lock B", file.at(1, 23)),
        participant("thread 1", "holds lock A", file.at(1, 13)),
    ];
    assert_snapshot!(error(&finding(Kind::Deadlock, "no thread can run", sites)));
}

#[test]
fn places_without_source() {
    let (edited, deleted) =
        (File::new("src/edited.rs", DINNER), File::new("src/deleted.rs", "").at(4, 2));
    let in_std =
        participant("thread 1", "waits", unreadable("library/std/src/sync/once.rs", 158, 20));
    let sites = [
        Participant { caller: Some(edited.at(2, 13)), ..in_std },
        participant("thread 2", "waits", edited.at(90, 0)),
        participant("thread 3", "waits", deleted),
        participant("thread 4", "waits", unreadable("src/lib.rs", 0, 0)),
        participant(
            "thread 5",
            "waits",
            Location { function: "poll".into(), ..Location::default() },
        ),
        participant("thread 6", "waits", Location::default()),
    ];
    assert_snapshot!(error(&finding(Kind::Deadlock, "no thread can run", sites)));
}

#[test]
fn odd_encodings_stay_aligned() {
    let content =
        ["\u{feff}a = one();\r\n\t/* 漢字 */\ttwo();\r\n/* ".as_bytes(), b"\xff */ three();"]
            .concat();
    let file = File::new("src/lib.rs", content);
    let sites = [(1, 5), (2, 11), (3, 9)]
        .map(|(line, column)| participant("thread 1", "calls", file.at(line, column)));
    assert_snapshot!(error(&finding(Kind::Panic, "failed", sites)));
}

#[test]
fn control_characters_stay_text() {
    let file = File::new("src/\x1b[1m.rs", "/* \x1b[2J \u{9b} \r \u{202e} */ fail();\n");
    let sites = [
        participant("\x1b[5mtwo\nlines", "panics\x07", file.at(1, 18)),
        participant("thread \x08", "waits", unreadable("\x1b[1m", 1, 1)),
    ];
    assert_snapshot!(error(&Finding {
        notes: vec!["a \x1b[1mnote".into()],
        output: "\x1b[31mred\x1b]0;title\x07\r\nover\rwritten\t\u{9b}1m\0".into(),
        seed: "\x1b[0m".into(),
        ..finding(Kind::Panic, "a \x1b[1mbold\u{85}claim\r\nand \x1b[2Jmore", sites)
    }));
}

#[test]
fn long_output_is_trimmed_in_the_middle() {
    let mut output: String = (1..=5000).map(|n| format!("line {n}\n")).collect();
    output += &"é".repeat(2000);
    assert_snapshot!(error(&Finding { output, ..finding(Kind::Panic, "failed", []) }));
}

#[test]
fn a_very_long_source_line_is_cut_around_the_label() {
    let padding = "é漢 ".repeat(500);
    let file = File::new("src/generated.rs", format!("{padding}fail(); {padding}"));
    let text = error(&finding(
        Kind::Panic,
        "failed",
        [participant("thread 1", "panics", file.at(1, 1501))],
    ));
    assert!(text.contains("fail();") && text.contains("^^^^^^ thread 1 panics"), "{text}");
    assert!(text.lines().all(|line| line.chars().count() < 200), "{text}");
}

/// The renderer cuts long lines by display width, which for these characters is not their length.
#[test]
fn any_place_in_long_lines_of_mixed_width_is_labelled() {
    let run = "é漢\t(🦀a\u{301}\u{200d} ".repeat(20);
    let indent = "\u{3000}\t".repeat(15);
    let file = File::new("src/generated.rs", format!("{indent}{run}\n{indent}x\n{indent}{run}"));
    for column in 0..220 {
        let sites = [
            participant("thread 1", "writes", file.at(1, column)),
            participant("thread 2", "reads", file.at(3, 220 - column)),
        ];
        let text = error(&finding(Kind::DataRace, "a race", sites));
        assert!(text.contains("thread 1 writes") && text.contains("thread 2 reads"), "{text}");
    }
}
