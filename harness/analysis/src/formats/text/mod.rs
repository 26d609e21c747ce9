//! STD, the text format of RAPID: `thread|op(object)|location` on each line.

mod write;

use std::borrow::Cow;
use std::io::Read;

use encoding_rs_io::DecodeReaderBytesBuilder;
use percent_encoding::percent_decode;
use racefuzz_core::engine::OpKind;
use racefuzz_core::symbols::LockMode::Exclusive;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub(super) use self::write::encode;
use super::{BATCH, Sink, fill};
use crate::trace::names::{MAX_THREADS, Table, plain_number, too_many_threads};
use crate::trace::{BEGIN, END, Error, Event, Location, Names, Place, Space, Thread};

/// The size of the buffer, and so the longest line.
const MAX_LINE: usize = 1 << 18;

/// The prefix of the transactions that are our notes. `begin(racefuzz:WORD=OPERAND)` stands
/// for `WORD(OPERAND)`, and the `end` that follows it stands for nothing.
const NOTE: &str = "racefuzz:";

/// The word of a note whose operand is the name of its line's location.
const LOCATION: &str = "location";

const WORDS: [(&str, OpKind); 10] = [
    ("r", OpKind::Read),
    ("w", OpKind::Write),
    ("acq", OpKind::Acquired(Exclusive)),
    ("rel", OpKind::Unlock),
    ("req", OpKind::Lock(Exclusive)),
    ("fork", OpKind::Spawn),
    ("join", OpKind::Join),
    ("branch", OpKind::Branch),
    ("begin", BEGIN),
    ("end", END),
];

/// Events that have been parsed, but for the numbers of their variables.
#[derive(Default)]
struct Batch<'a> {
    events: Vec<Event>,
    lines: Vec<u64>,
    /// The name for each access.
    variables: Vec<&'a [u8]>,
}

impl Batch<'_> {
    fn flush(&mut self, names: &mut Names, sink: &mut Sink<'_>) -> Result<(), Error> {
        let numbers = names.tables[Space::Variable as usize].intern_all(&self.variables);
        let accesses = self.events.iter_mut().filter(|event| event.is_access());
        accesses.zip(numbers).for_each(|(event, number)| event.object = number);
        sink(&self.events, names, &|index| Place::Line(self.lines[index]))?;
        self.events.clear();
        self.lines.clear();
        self.variables.clear();
        Ok(())
    }
}

pub(super) fn decode(input: &mut dyn Read, sink: &mut Sink<'_>) -> Result<Names, Error> {
    // UTF-8 passes unchecked, so that names which are not valid stay apart.
    let input = &mut DecodeReaderBytesBuilder::new().utf8_passthru(true).build(input);
    let (mut names, mut buffer) = (Names::default(), vec![0; MAX_LINE]);
    let mut named = FxHashMap::default();
    let (mut kept, mut line, mut after_return) = (0, 0, false);
    loop {
        let filled = kept + fill(input, &mut buffer[kept..])?;
        let is_last = filled < buffer.len();
        let (mut rest, mut batch) = (&buffer[..filled], Batch::default());
        while !rest.is_empty() {
            if std::mem::take(&mut after_return) && rest[0] == b'\n' {
                rest = &rest[1..];
                continue;
            }
            let (length, bars) = split_line(rest);
            if length == rest.len() && !is_last {
                break;
            }
            line += 1;
            parse(&rest[..length], bars, &mut names, &mut named, &mut batch)
                .map_err(|cause| Error::at(Place::Line(line), cause))?;
            batch.lines.resize(batch.events.len(), line);
            if batch.events.len() == BATCH {
                batch.flush(&mut names, sink)?;
            }
            after_return = rest.get(length) == Some(&b'\r');
            rest = rest.get(length + 1..).unwrap_or_default();
        }
        batch.flush(&mut names, sink)?;
        kept = rest.len();
        if is_last {
            names.tables.iter_mut().for_each(unescape);
            let has_events = names.count(Space::Thread) > 0;
            return if has_events { Ok(names) } else { Err(Error::new("it has no events")) };
        } else if kept == MAX_LINE {
            let cause = format!("the line is longer than {MAX_LINE} bytes");
            return Err(Error::at(Place::Line(line + 1), cause));
        }
        buffer.copy_within(filled - kept.., 0);
    }
}

/// Percent-decodes the names of `table`, unless two would become one.
fn unescape(table: &mut Table) {
    if table.names.iter().any(|name| name.contains('%')) {
        let mut decoded = Table::default();
        for name in &table.names {
            decoded.intern(&Cow::from(percent_decode(name.as_bytes())));
        }
        if decoded.names.len() == table.names.len() {
            *table = decoded;
        }
    }
}

/// The length of the first line, and where its bars are if it has exactly two.
fn split_line(text: &[u8]) -> (usize, Option<[usize; 2]>) {
    let next = |from: usize| from + field_length(&text[from..]);
    let (mut bars, mut count, mut end) = ([0; 2], 0, next(0));
    while text.get(end) == Some(&b'|') {
        bars[count % 2] = end;
        count += 1;
        end = next(end + 1);
    }
    (end, (count == 2).then_some(bars))
}

/// How many bytes come before the first bar or line end. It looks at eight at a time.
#[inline]
fn field_length(text: &[u8]) -> usize {
    const DELIMITERS: [u8; 3] = *b"|\n\r";
    const ONES: u64 = u64::MAX / 0xff;
    let (words, rest) = text.as_chunks();
    for (index, word) in words.iter().enumerate() {
        // The lowest high bit that this sets is that of the first zero byte.
        let zeros = |word: u64| word.wrapping_sub(ONES) & !word & ONES << 7;
        let hits =
            DELIMITERS.map(|byte| zeros(u64::from_le_bytes(*word) ^ (ONES * u64::from(byte))));
        if let hits @ 1.. = hits[0] | hits[1] | hits[2] {
            return 8 * index + hits.trailing_zeros() as usize / 8;
        }
    }
    8 * words.len() + rest.iter().take_while(|byte| !DELIMITERS.contains(byte)).count()
}

fn is_comment(text: &[u8]) -> bool {
    matches!(text, [b'#', ..] | [b'/', b'/', ..])
}

/// Where a comment after some white space begins.
fn comment_in(text: &[u8]) -> Option<usize> {
    (0..text.len()).find(|&at| text[at].is_ascii_whitespace() && is_comment(&text[at + 1..]))
}

/// Files that have been concatenated have byte order marks in the middle too.
fn trim(text: &[u8]) -> &[u8] {
    text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text).trim_ascii()
}

fn quoted(text: &[u8]) -> String {
    let start = String::from_utf8_lossy(&text[..text.len().min(60)]);
    format!("`{}{}`", start.escape_debug(), if text.len() > 60 { "…" } else { "" })
}

/// Adds the line's event to `batch`, if it has one. `named` has the locations that notes have named.
fn parse<'a>(
    line: &'a [u8],
    bars: Option<[usize; 2]>,
    names: &mut Names,
    named: &mut FxHashMap<Location, Location>,
    batch: &mut Batch<'a>,
) -> Result<(), String> {
    let content = trim(line);
    if content.is_empty() || is_comment(content) {
        return Ok(());
    }
    let malformed = || format!("expected `thread|op|location`, found {}", quoted(content));
    let Some([first, second]) = bars else {
        // The bars that are too many may be in a comment.
        let line = &line[..comment_in(line).ok_or_else(malformed)?];
        return parse(line, split_line(line).1, names, named, batch);
    };
    let (thread, action) = (trim(&line[..first]), line[first + 1..second].trim_ascii());
    let location = &line[second + 1..];
    let number = plain_number(location).map(Location::numbered);
    let comment = if number.is_some() { None } else { comment_in(location) };
    let location = location[..comment.unwrap_or(location.len())].trim_ascii();
    if thread.is_empty() || location.is_empty() {
        return Err(malformed());
    }
    let (word, object) = match action.iter().position(|&byte| byte == b'(') {
        Some(open) => {
            let unclosed = || format!("{} does not end with `)`", quoted(action));
            let object = action[open + 1..].strip_suffix(b")").ok_or_else(unclosed)?;
            (action[..open].trim_ascii(), object.trim_ascii())
        }
        None => (action, &[][..]),
    };
    let location = number.unwrap_or_else(|| names.intern_location(location));
    let (word, object) = match object.strip_prefix(NOTE.as_bytes()) {
        Some(_) if operation(word) == Some(END) => return Ok(()),
        Some(note) if operation(word) == Some(BEGIN) => {
            let mut parts = note.splitn(2, |&byte| byte == b'=');
            let [word, object] = [(); 2].map(|()| parts.next().unwrap_or_default());
            if word == LOCATION.as_bytes() {
                named.insert(location, names.intern_location(object));
                return Ok(());
            }
            (word, object)
        }
        _ => (word, object),
    };
    let op = operation(word).ok_or_else(|| {
        let words = WORDS.map(|(word, _)| word).join(", ");
        format!("unknown operation {}; expected one of {words}", quoted(word))
    })?;
    let thread = intern_thread(names, thread)?;
    let object = match Space::of(op) {
        None => 0,
        Some(_) if object.is_empty() => {
            return Err(format!("{} needs an operand in brackets", quoted(word)));
        }
        Some(Space::Thread) => intern_thread(names, object)?.into(),
        Some(Space::Lock) => names.intern(Space::Lock, object),
        Some(Space::Variable) => {
            batch.variables.push(object);
            0
        }
    };
    let location = named.get(&location).copied().unwrap_or(location);
    batch.events.push(Event { thread, op, object, location });
    Ok(())
}

fn operation(word: &[u8]) -> Option<OpKind> {
    // Most words are `r` or `w`, in an order that the processor cannot predict, so those two share
    // one branch.
    let first = usize::from(word.first() == Some(&b'w'));
    if word.len() == 1 && word[0] == WORDS[first].0.as_bytes()[0] {
        return Some(WORDS[first].1);
    }
    WORDS.iter().find(|(known, _)| word.eq_ignore_ascii_case(known.as_bytes())).map(|known| known.1)
}

/// `122` and `t122` are the thread `T122`.
fn intern_thread(names: &mut Names, name: &[u8]) -> Result<Thread, String> {
    let digits = name.strip_prefix(b"t").unwrap_or(name);
    let number = if !digits.is_empty() && digits.iter().all(u8::is_ascii_digit) {
        let mut name = SmallVec::<[u8; 16]>::from_slice(b"T");
        name.extend_from_slice(digits);
        names.intern(Space::Thread, name)
    } else {
        names.intern(Space::Thread, name)
    };
    if (number as usize) < MAX_THREADS { Ok(number as Thread) } else { Err(too_many_threads()) }
}
