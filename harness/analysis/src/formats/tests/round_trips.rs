//! The formats, written and read back, whole and damaged.

use super::{read, refusal};
use crate::analyses::{Analyser, Predictor};
use crate::formats::{Format, Stream, convert};
use crate::trace::tests::{Dice, describe, from_text, random_text};
use crate::trace::{Action, Builder, Recording, Source};

const FORMATS: [Format; 3] = [Format::Racefuzz, Format::Std, Format::RapidBin];

const TEXT: &str = "T0|begin|0\nT0|fork(T7)|1\nT7|begin(racefuzz:req=L2)|2\nT7|end(racefuzz:)|2\n\
                    T7|acq(L2)|2\nT7|r(V9)|3\nT7|begin(racefuzz:branch)|4\nT7|end(racefuzz:)|4\n\
                    T7|rel(L2)|5\nT0|w(V9)|32767\nT0|join(T7)|7\nT0|end|0\n";

fn written(source: &dyn Source, format: Format) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut summary = source.scan(&mut |_| {}).unwrap().into_owned();
    convert(source, &mut summary, format, &mut bytes).unwrap();
    bytes
}

fn converted(bytes: &[u8], format: Format) -> Vec<u8> {
    written(&Stream(|| Ok(bytes)), format)
}

#[test]
fn conversions_lose_nothing_that_all_formats_have() {
    for (first, second) in FORMATS.into_iter().flat_map(|first| FORMATS.map(|next| (first, next))) {
        let bytes = converted(&converted(TEXT.as_bytes(), first), second);
        assert_eq!(String::from_utf8(converted(&bytes, Format::Std)).unwrap(), TEXT);
    }
}

#[test]
fn format_1_keeps_its_meaning() {
    let bytes = b"\x89RFTRACE\x01\
        T\x05\0\0\0\x01\0\0\0a\
        V\x0a\0\0\0\x01\0\0\0x\x01\0\0\0y\
        S\x0a\0\0\0\x06\0\0\0a.rs:1\
        E\x07\0\0\0\0\x01\x04\x01\0\xe0\x03\
        Z\x08\0\0\0\x02\0\0\0\0\0\0\0";
    assert_eq!(describe(&read(bytes)), ["a Write x a.rs:1", "a Read y 7"]);
    assert_eq!(converted(b"a|w(x)|a.rs:1\na|r(y)|7", Format::Racefuzz), bytes);
    let mut later = bytes.to_vec();
    later[8] = 2;
    assert_eq!(refusal(later), "offset 8: the trace has version 2, and this racefuzz reads 1");
}

#[test]
fn rapidbin_has_the_published_layout_and_its_header_is_not_trusted() {
    let file = |events: u64, word: u64| {
        let counts = [0x7f, 0xff, 0x7f, 0xff, 0xff, 0xff, 0x7f, 0xff, 0xff, 0xff];
        [&counts[..], &events.to_be_bytes(), &word.to_be_bytes()].concat()
    };
    let word = 1023 | 3 << 10 | ((1 << 34) - 1) << 14 | 32767 << 48;
    assert_eq!(describe(&read(file(1, word))), ["T1023 Write V17179869183 32767"]);
    assert!(
        refusal(file(1 << 62, word)).starts_with("offset 26: the trace is cut short after 1 of")
    );
    assert!(refusal(file(0, word)).starts_with("offset 18: data follows"));
    assert!(refusal(file(1 << 63, word)).starts_with("offset 10: a count"));
    assert_eq!(refusal(file(1, 12 << 10)), "offset 18: 12 is no RapidBin operation");
}

#[test]
fn truncation_anywhere_is_noticed() {
    for format in [Format::Racefuzz, Format::RapidBin] {
        let bytes = converted(TEXT.as_bytes(), format);
        for length in 1..bytes.len() {
            assert!(refusal(&bytes[..length]).starts_with("offset "), "{format:?} at {length}");
        }
        assert!(refusal([&bytes[..], b"x"].concat()).contains("data follows"));
    }
}

#[test]
fn names_stay_names() {
    for odd in ["# a|b\n(c) ", "// é", "100%20", "a=b", "racefuzz:branch"] {
        let recording = Builder::new().event(odd, Action::Write(odd), odd).build().unwrap();
        for format in [Format::Racefuzz, Format::Std] {
            let copy = read(written(&recording, format));
            assert_eq!(describe(&copy), describe(&recording));
        }
    }
    // Decoding must not make one variable of two.
    assert_eq!(describe(&read("a|w(x)|1\nb|w(%78)|2")), ["a Write x 1", "b Write %78 2"]);
}

#[test]
fn a_named_location_gets_a_free_number_and_a_note() {
    let text = converted(b"a|w(x)|a b.rs:1\na|r(x)|7\nb|w(x)|a b.rs:1", Format::Std);
    let expected = "a|begin(racefuzz:location=a%20b.rs:1)|8\na|end(racefuzz:)|8\n\
                    a|w(x)|8\na|r(x)|7\nb|w(x)|8\n";
    assert_eq!(String::from_utf8(text).unwrap(), expected);
    assert_eq!(read(expected).summary.records, 3);
}

#[test]
fn what_a_format_lacks_is_replaced_by_something_with_the_same_races() {
    let races = |recording: &Recording| {
        let findings = Analyser::new(recording).run(Predictor::Hb).unwrap();
        let at = |event: crate::trace::Event| event.location;
        let mut pairs: Vec<_> =
            findings.races.iter().map(|r| [0, 1].map(|side| at(r.events[side].1))).collect();
        pairs.sort_unstable();
        pairs
    };
    for seed in 0..500 {
        let text = random_text(&mut Dice::new(seed));
        let recording = from_text(&text);
        for format in FORMATS.into_iter().filter(|_| !recording.events.is_empty()) {
            let copy = read(written(&recording, format));
            assert!(copy.warnings().is_empty(), "{format:?} of {text}");
            // The stand-in for a notification also orders the notifiers.
            if format == Format::Racefuzz || !text.contains("wake") {
                assert_eq!(races(&copy), races(&recording), "{format:?} of {text}");
            }
        }
    }
}

#[test]
fn damaged_files_are_refused_or_analysed_but_never_panic() {
    let mut outcomes = [0; 2];
    for seed in 0..12_000 {
        let mut dice = Dice::new(seed);
        let recording = from_text(&format!("{}; last: r(v0)", random_text(&mut dice)));
        let mut bytes = written(&recording, FORMATS[dice.below(3)]);
        for _ in 0..1 + dice.below(3) {
            let (at, other) = (dice.below(bytes.len()), dice.below(bytes.len()));
            match dice.below(6) {
                0 => bytes[at] = dice.below(256) as u8,
                1 => bytes.insert(at, b"|()#\r\n \0\xff"[dice.below(9)]),
                2 => bytes.swap(at, other),
                3 => drop(bytes.drain(at.min(other)..at.max(other))),
                _ => bytes[at] ^= 1 << dice.below(8),
            }
        }
        let result = Recording::read(&bytes[..]);
        outcomes[usize::from(result.is_ok())] += 1;
        if let Ok(recording) = result {
            let mut analyser = Analyser::new(&recording);
            Predictor::analyses().for_each(|analysis| drop(analyser.run(analysis).unwrap()));
            assert_eq!(describe(&read(converted(&bytes, Format::Racefuzz))), describe(&recording));
        }
    }
    assert!(outcomes.iter().all(|&count| count > 1000), "{outcomes:?}");
}
