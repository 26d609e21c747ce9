//! Reads the sampler's [log](racefuzz_sampler::log), and saves what it can of a damaged one.

use std::fmt;
use std::io::{self, BufRead, BufReader, Read};

use percent_encoding::percent_decode_str;
use racefuzz_report::files::candidates::Line;
use racefuzz_sampler::log::{MARKER, VERSION, checksum};

/// One side of a race.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Access {
    pub at: Line,
    pub writes: bool,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Record {
    /// The sampler was switched on.
    Start,
    /// The sampler began to watch: in software if it gives a reason for doing without the hardware.
    Watch { refusal: Option<i32> },
    /// The instructions at these two addresses have raced `count` times so far.
    Race { count: u64, addresses: [u32; 2], accesses: [Access; 2] },
    /// So many accesses have been watched so far, and so many of those watches were cut short.
    Total { samples: u64, cut: u64 },
    /// The sampler gave up.
    Stop { reason: String },
}

/// The lines that held something other than whole records.
#[derive(Debug, PartialEq, Eq)]
pub struct Damage {
    lines: u64,
    first: u64,
}

impl fmt::Display for Damage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.lines - 1 {
            0 => write!(f, "line {} is damaged or incomplete", self.first)?,
            more => write!(f, "line {} and {more} more are damaged or incomplete", self.first)?,
        }
        f.write_str("; only whole records are used")
    }
}

/// Passes each whole record to `take`, with its run.
pub fn read(log: impl Read, mut take: impl FnMut(u64, Record)) -> io::Result<Option<Damage>> {
    let (mut damage, mut is_a_log) = (None::<Damage>, false);
    for (number, line) in (1..).zip(BufReader::new(log).split(b'\n')) {
        // Records are ASCII. This drops byte order marks, UTF-16's zeroes, and the zeroes that a
        // file system leaves after a crash. If it drops more, the checksum tells.
        let line: String =
            line?.into_iter().filter(|byte| (1..128).contains(byte)).map(char::from).collect();
        // After a record that was cut off, the next one starts in the middle of a line.
        let mut is_whole = true;
        let mut rest = line.trim();
        while !rest.is_empty() {
            if let Some((run, record, after)) = parse(rest)? {
                take(run, record);
                (rest, is_a_log) = (after.trim_start(), true);
            } else {
                (is_whole, is_a_log) =
                    (false, is_a_log || rest.starts_with(MARKER) || MARKER.starts_with(rest));
                rest = rest[1..].find(MARKER).map_or("", |start| &rest[1 + start..]);
            }
        }
        if !is_whole {
            damage.get_or_insert(Damage { lines: 0, first: number }).lines += 1;
        }
    }
    if damage.is_some() && !is_a_log {
        return Err(io::Error::other(format!(
            "it is not the sampler's log: no line has `{MARKER}`"
        )));
    }
    Ok(damage)
}

/// The record that `text` starts with, its run, and what follows it.
fn parse(text: &str) -> io::Result<Option<(u64, Record, &str)>> {
    let Some((words, rest)) = checked_words(text) else { return Ok(None) };
    match words[..] {
        [MARKER, version, run, ref body @ ..] if version.parse() == Ok(VERSION) => {
            let run = u64::from_str_radix(run, 16).ok();
            Ok(run.zip(record(body)).map(|(run, record)| (run, record, rest)))
        }
        [MARKER, version, ..] => Err(io::Error::other(format!(
            "it has format {version}, and this racefuzz reads format {VERSION}; update racefuzz"
        ))),
        _ => Ok(None),
    }
}

/// The words from the start of `text` to their checksum, and what follows that.
fn checked_words(text: &str) -> Option<(Vec<&str>, &str)> {
    const MOST_WORDS: usize = 32;
    let (mut words, mut rest) = (Vec::<&str>::new(), text);
    while words.len() < MOST_WORDS {
        let (word, after) = rest.split_once(char::is_whitespace)?;
        words.push(word);
        rest = after.trim_start();
        let sum = checksum((words.join(" ") + " ").as_bytes());
        if let Some(rest) = rest.strip_prefix(&format!("{sum:08x}")) {
            return Some((words, rest));
        }
    }
    None
}

fn record(words: &[&str]) -> Option<Record> {
    let access = |kind: &str, at: &str| {
        let (file, line) = at.rsplit_once(':')?;
        let file = percent_decode_str(file).decode_utf8_lossy().into_owned();
        let at = Line { file, line: line.parse().ok().filter(|&line| line > 0)? };
        ["read", "write"].contains(&kind).then(|| Access { at, writes: kind == "write" })
    };
    let address = |word| u32::from_str_radix(word, 16).ok();
    Some(match *words {
        ["start", _mode, _rate, _window] => Record::Start,
        ["watch", "hardware", _] => Record::Watch { refusal: None },
        ["watch", "software", refusal] => Record::Watch { refusal: Some(refusal.parse().ok()?) },
        ["race", count, address_1, kind_1, at_1, address_2, kind_2, at_2] => Record::Race {
            count: count.parse().ok()?,
            addresses: [address(address_1)?, address(address_2)?],
            accesses: [access(kind_1, at_1)?, access(kind_2, at_2)?],
        },
        ["total", samples, cut] => {
            Record::Total { samples: samples.parse().ok()?, cut: cut.parse().ok()? }
        }
        ["stop", reason] => Record::Stop { reason: reason.into() },
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const LOG: &str = include_str!("../../../../../tests/cli/sample/format-1.log");

    fn records(bytes: &[u8]) -> (Vec<Record>, Option<Damage>) {
        let mut records = Vec::new();
        let damage = read(bytes, |_, record| records.push(record)).unwrap();
        (records, damage)
    }

    #[test]
    fn format_1_keeps_its_meaning() {
        let access =
            |file: &str, line, writes| Access { at: Line { file: file.into(), line }, writes };
        let race = |count| Record::Race {
            count,
            addresses: [0x1a20, 0x1b3f],
            accesses: [access("src/pool.rs", 41, true), access("src/caf\u{e9} 100%.rs", 7, false)],
        };
        let expected = [
            Record::Start,
            Record::Watch { refusal: None },
            race(1),
            race(5),
            Record::Total { samples: 900, cut: 2 },
            Record::Start,
            Record::Watch { refusal: Some(13) },
            race(2),
            Record::Stop { reason: "timer-thread".into() },
        ];
        assert_eq!(records(LOG.as_bytes()), (expected.into(), None));
    }

    #[test]
    fn a_log_cut_anywhere_and_then_appended_to_gives_its_whole_records() {
        for end in 0..LOG.len() {
            let whole = LOG[..=end].matches('\n').count();
            let is_clean = end == 0 || LOG[end - 1..=end].contains('\n');
            for (appended, more) in [("", 0), (LOG, 9)] {
                let (records, damage) = records([&LOG[..end], appended].concat().as_bytes());
                assert_eq!((records.len(), damage.is_none()), (whole + more, is_clean), "at {end}");
            }
        }
    }

    #[test]
    fn a_changed_byte_costs_only_its_record() {
        let intact = records(LOG.as_bytes()).0;
        for place in 0..LOG.len() {
            let mut bytes = LOG.as_bytes().to_vec();
            bytes[place] ^= 1;
            let (records, damage) = records(&bytes);
            assert!(records.iter().all(|record| intact.contains(record)), "at {place}");
            assert!(records.len() == 9 || (records.len() == 8 && damage.is_some()), "at {place}");
        }
    }

    #[test]
    fn other_encodings_and_line_ends_read_the_same() {
        let crlf = format!("\u{feff}{}\r\n", LOG.replace('\n', "\r\n"));
        let utf_16: Vec<_> = crlf.encode_utf16().flat_map(u16::to_le_bytes).collect();
        for bytes in [crlf.as_bytes(), &utf_16, LOG.replace('\n', "\r").as_bytes()] {
            assert_eq!(records(bytes), records(LOG.as_bytes()));
        }
    }

    #[test]
    fn other_files_and_newer_formats_are_refused() {
        let error = |text: &str| read(text.as_bytes(), |_, _| {}).unwrap_err().to_string();
        assert!(error("version: 1\n").contains("not the sampler's log"));
        let newer = "racefuzz-sample 2 anything ";
        assert!(
            error(&format!("{newer}{:08x}\n", checksum(newer.as_bytes()))).contains("format 2")
        );
    }
}
