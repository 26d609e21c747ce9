//! Files as they really come.

use super::{read, refusal};
use crate::trace::tests::describe;

const CLEAN: &str = "T1|fork(T2)|1\nT2|acq(m)|2\nT2|w(x)|a.rs:3\nT2|rel(m)|4\nT1|join(T2)|5\n";

#[test]
fn spelling_makes_no_difference() {
    let utf16 = |unit: fn(u16) -> [u8; 2]| {
        format!("\u{feff}{CLEAN}").encode_utf16().flat_map(unit).collect()
    };
    let texts = [
        CLEAN.replace("(T2)", "(2)"),
        CLEAN.replace("T2|", "t2|"),
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r"),
        CLEAN.trim_end().to_owned(),
        format!("\u{feff}{CLEAN}"),
        CLEAN.replace('\n', "\n\n \t\n"),
        format!("# a|b|c\n{}", CLEAN.replace('\n', "\n  // note\n")),
        CLEAN.replace('\n', " # note\n"),
        CLEAN.replace('\n', " // a | b\n"),
        CLEAN.replace('|', " |\t").replace('(', " ( ").replace(')', " ) ").replace('\n', " \n "),
        CLEAN.replace("acq", "ACQ").replace("w(", "W(").replace("fork", "Fork"),
        CLEAN.replace("T2|acq", "T2|begin|0\nT2|req(m)|2\nT2|acq") + "T2|end(0)|0",
        CLEAN.replace("T2|w", "T2|acq(m)|9\nT2|rel(m)|9\nT2|w"),
    ];
    let files = texts.map(String::into_bytes).into_iter();
    for file in files.chain([utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)]) {
        let recording = read(&file);
        assert_eq!(describe(&recording), describe(&read(CLEAN)), "{}", file.escape_ascii());
        assert!(recording.warnings().is_empty());
    }
}

#[test]
fn locks_may_be_released_in_any_order_or_never() {
    let recording = read("a|acq(m)|1\na|acq(n)|2\na|rel(m)|3\nb|acq(m)|4\nb|req(n)|5\na|w(x)|6");
    assert!(recording.warnings().is_empty());
    assert_eq!(
        describe(&recording)[3..],
        ["b Acquired(Exclusive) m 4", "a Write x 6", "b Lock(Exclusive) n 5"]
    );
}

#[test]
fn a_lock_taken_from_its_holder_is_a_wait() {
    let recording = read("a|acq(m)|1\nb|acq(m)|2\nb|rel(m)|3\na|w(x)|4\na|rel(m)|5");
    let expected = [
        "a Acquired(Exclusive) m 1",
        "a Unlock m 2",
        "b Acquired(Exclusive) m 2",
        "b Unlock m 3",
        "a TryLock(Exclusive) m 1",
        "a Write x 4",
        "a Unlock m 5",
    ];
    assert_eq!(describe(&recording), expected);
    assert!(recording.warnings()[0].starts_with("line 2: `b` acquires `m` while `a` holds it"));
    // Or the release was only recorded late.
    let recording = read("a|acq(m)|1\nb|acq(m)|2\na|rel(m)|3\nb|rel(m)|4");
    assert_eq!(describe(&recording)[2..], ["b Acquired(Exclusive) m 2", "b Unlock m 4"]);
}

#[test]
fn anything_else_is_refused_with_line_and_cause() {
    for (line, cause) in [
        ("a|w(x)", "expected `thread|op|location`, found `a|w(x)`"),
        ("a|w(x)|", "expected `thread|op|location`"),
        ("a|w(x)|1|2", "expected `thread|op|location`"),
        ("a|write(x)|1", "unknown operation `write`"),
        ("a|w(x|1", "`w(x` does not end with `)`"),
        ("a|w()|1", "`w` needs an operand"),
        ("a|rel(m)|1", "`a` releases `m`, which it does not hold"),
        ("a|fork(a)|1", "`a` forks, joins or wakes itself"),
        ("c|fork(a)|1", "`c` forks `a`, which is running already"),
        ("b|w(x)|1", "`b` acts after it has been joined"),
        (&"x".repeat(300_000), "the line is longer than"),
    ] {
        let refusal = refusal(format!("a|join(b)|0\r\n\r\n{line}\r\n"));
        assert!(refusal.starts_with(&format!("line 3: {cause}")), "{refusal}");
    }
    assert_eq!(refusal(""), "it is empty");
    assert_eq!(refusal("# nothing\n"), "it has no events");
    let crowd: String = (0..5000).map(|thread| format!("T{thread}|w(x)|1\n")).collect();
    assert_eq!(refusal(crowd), "line 4097: more than 4096 threads, which is the limit");
}

#[test]
fn lines_are_counted_across_buffers() {
    for padding in 0..11 {
        let text = " ".repeat(padding) + &"a|w(x)|12\r\n".repeat(30_000) + "a|rel(m)|1";
        assert!(refusal(text).starts_with("line 30001: "));
    }
}
