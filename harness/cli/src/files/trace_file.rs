//! Trace files on disk, which may be compressed, and may be pipes.

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Seek, Write};
use std::path::{Path, PathBuf};

use flate2::bufread::MultiGzDecoder;
use flate2::write::GzEncoder;
use racefuzz_analysis::formats::Compression;
use ruzstd::decoding::StreamingDecoder;
use ruzstd::decoding::errors::{FrameDecoderError, ReadFrameHeaderError};
use ruzstd::encoding::{CompressionLevel, compress_to_vec};

use crate::error::FileError;

/// A trace that can be read from its start any number of times.
pub struct TraceFile {
    path: PathBuf,
    plain: File,
}

impl TraceFile {
    /// What is compressed or cannot be rewound is copied to a temporary file. `-` is standard input.
    pub fn open(path: &Path) -> Result<Self, FileError> {
        let file = File::open(if path == "-" { Path::new("/dev/stdin") } else { path });
        match file.and_then(plain) {
            Ok(plain) => Ok(Self { path: path.into(), plain }),
            Err(cause) => Err(FileError::Read { path: path.into(), cause }),
        }
    }

    /// The uncompressed trace, from its start.
    pub fn rewound(&self) -> io::Result<&File> {
        (&self.plain).rewind()?;
        Ok(&self.plain)
    }

    pub fn invalid(&self, cause: racefuzz_analysis::trace::Error) -> FileError {
        FileError::Invalid { path: self.path.clone(), cause: cause.to_string() }
    }
}

/// `file` itself, or an uncompressed copy of it that can be rewound.
fn plain(file: File) -> io::Result<File> {
    let mut start = Vec::new();
    (&file).take(4).read_to_end(&mut start)?;
    let compression = Compression::of(&start);
    if compression.is_none() && file.metadata()?.is_file() {
        return Ok(file);
    }
    let mut input = BufReader::new(start.as_slice().chain(file));
    let mut copy = BufWriter::with_capacity(1 << 16, tempfile::tempfile()?);
    let undoing = |what| move |cause| io::Error::other(format!("while undoing {what}: {cause}"));
    match compression {
        None => io::copy(&mut input, &mut copy).map(drop),
        Some(Compression::Gzip) => {
            io::copy(&mut MultiGzDecoder::new(input), &mut copy).map(drop).map_err(undoing("gzip"))
        }
        Some(Compression::Zstd) => unzstd(input, &mut copy).map_err(undoing("zstd")),
    }?;
    Ok(copy.into_inner()?)
}

/// The decoder does one frame, and leaves the checksum to its caller.
fn unzstd(mut input: impl BufRead, output: &mut impl Write) -> io::Result<()> {
    while !input.fill_buf()?.is_empty() {
        let skipped = match StreamingDecoder::new(&mut input) {
            Ok(mut frame) => {
                io::copy(&mut frame, output)?;
                let stated = frame.decoder.get_checksum_from_data();
                if stated.is_some() && stated != frame.decoder.get_calculated_checksum() {
                    return Err(io::Error::other("the checksum is wrong"));
                }
                0
            }
            Err(FrameDecoderError::ReadFrameHeaderError(ReadFrameHeaderError::SkipFrame {
                length,
                ..
            })) => length,
            Err(cause) => return Err(io::Error::other(cause)),
        };
        io::copy(&mut input.by_ref().take(skipped.into()), &mut io::sink())?;
    }
    Ok(())
}

/// Compresses what is written to it, a frame at a time.
struct ZstdEncoder<'a> {
    output: &'a mut dyn Write,
}

impl Write for ZstdEncoder<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.output.write_all(&compress_to_vec(bytes, CompressionLevel::Fastest))?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.output.flush()
    }
}

/// The compression that the name of `path` asks for, and the name without that.
pub fn compression_of(path: &Path) -> (Option<Compression>, PathBuf) {
    match extension(path).as_str() {
        "gz" => (Some(Compression::Gzip), path.with_extension("")),
        "zst" => (Some(Compression::Zstd), path.with_extension("")),
        _ => (None, path.into()),
    }
}

pub fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// Passes what `fill` writes through `compression` to `output`.
pub fn compress(
    compression: Option<Compression>,
    output: &mut dyn Write,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    let buffered = |encoder: &mut dyn Write| {
        let mut buffered = BufWriter::with_capacity(1 << 20, encoder);
        fill(&mut buffered).and_then(|()| buffered.flush())
    };
    match compression {
        None => buffered(output),
        Some(Compression::Zstd) => buffered(&mut ZstdEncoder { output }),
        Some(Compression::Gzip) => {
            let mut encoder = GzEncoder::new(output, flate2::Compression::fast());
            buffered(&mut encoder).and_then(|()| encoder.try_finish())
        }
    }
}
