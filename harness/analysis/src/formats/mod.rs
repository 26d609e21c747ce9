//! The three formats of a trace: how they are told apart, and conversion between them.

mod lower;
mod own;
mod rapidbin;
mod stream;
#[cfg(test)]
mod tests;
mod text;

use std::io::{self, Read, Write};

use encoding_rs::Encoding;

pub use self::own::Writer;
pub use self::stream::Stream;
use crate::trace::{Error, Event, Names, Place, Source, Summary};

/// How many events are decoded at a time. They should stay in the nearest caches.
const BATCH: usize = 2048;

/// Takes a batch of events, the names so far, and a way to tell where each event is written.
type Sink<'a> = dyn FnMut(&[Event], &Names, &dyn Fn(usize) -> Place) -> Result<(), Error> + 'a;

/// A way to write a trace.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// Our own, which loses nothing.
    Racefuzz,
    /// RAPID's text.
    Std,
    /// RAPID's binary format.
    RapidBin,
}

/// A wrapping that the library recognises, and leaves to its caller to remove.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Compression {
    /// gzip.
    Gzip,
    /// Zstandard.
    Zstd,
}

impl Compression {
    /// The compression of a file whose first four bytes are in `start`.
    pub fn of(start: &[u8]) -> Option<Self> {
        match start {
            [0x1f, 0x8b, ..] => Some(Self::Gzip),
            // A frame, or the skippable one with which `pzstd` begins.
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Some(Self::Zstd),
            _ => None,
        }
    }
}

/// Gives `sink` the events of `input` just as they are written.
fn decode(input: &mut dyn Read, sink: &mut Sink<'_>) -> Result<Names, Error> {
    let mut start = Vec::new();
    input.take(rapidbin::HEADER as u64).read_to_end(&mut start)?;
    let whole: &mut dyn Read = &mut start.as_slice().chain(input);
    match start[..] {
        [] => Err(Error::new("it is empty")),
        _ if Compression::of(&start).is_some() => {
            Err(Error::new("it is compressed; decompress it first"))
        }
        [first, ..] if first == own::MAGIC[0] => own::decode(whole, sink),
        // The high bytes of a RapidBin header's counts are zero. Text has none, unless it is UTF-16.
        _ if start.contains(&0) && Encoding::for_bom(&start).is_none() => {
            rapidbin::decode(whole, sink)
        }
        _ => text::decode(whole, sink),
    }
}

/// Writes the trace in `format`, unrepaired. `summary` is what a [scan](Source::scan) gave, and
/// gains a warning for anything that the format loses.
pub fn convert(
    source: &dyn Source,
    summary: &mut Summary,
    format: Format,
    output: &mut dyn Write,
) -> Result<(), Error> {
    if format == Format::Racefuzz {
        let mut writer = Writer::new(output)?;
        source.scan_verbatim(&mut |batch| Ok(writer.write(batch, &summary.names)?))?;
        return Ok(writer.finish()?);
    }
    let lowered = lower::Lowered::new(source, summary)?;
    match format {
        Format::Std => text::encode(&lowered, &summary.names, output)?,
        _ => rapidbin::encode(&lowered, summary, output)?,
    }
    Ok(output.flush()?)
}

/// Reads until `buffer` is full or the input ends, and returns how much that was.
fn fill(input: &mut dyn Read, buffer: &mut [u8]) -> io::Result<usize> {
    let mut filled = 0;
    while filled < buffer.len() {
        match input.read(&mut buffer[filled..]) {
            Ok(0) => break,
            Ok(count) => filled += count,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    Ok(filled)
}
