//! `convert`.

use std::io;
use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::ValueEnum;
use racefuzz_analysis::formats::{self, Format, Stream};
use racefuzz_analysis::trace::{Source, Summary};

use crate::error::FileError;
use crate::exit::Exit;
use crate::files::OutputFile;
use crate::files::trace_file::{self, TraceFile};
use crate::output::warn;

const EXAMPLES: &str = "\
Examples:
  cargo racefuzz convert run.std -o run.rft      Into racefuzz's own format
  cargo racefuzz convert run.rft -o run.std.gz   Into STD, compressed";

/// Write a trace in another format
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A trace in any format, perhaps under gzip or zstd; `-` for standard input
    trace: PathBuf,
    #[command(flatten)]
    destination: Destination,
}

/// The file that a trace is written to.
#[derive(clap::Args)]
#[command(about = None, long_about = None)]
pub struct Destination {
    /// Where to write it. A name that ends with .gz or .zst compresses it
    #[arg(long, short, value_name = "FILE")]
    pub output: PathBuf,
    /// The format [default: std for .std and .txt, rapidbin for .data and .rbin, else racefuzz]
    #[arg(long, value_name = "FORMAT", ignore_case = true)]
    to: Option<Target>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Target {
    Racefuzz,
    Std,
    Rapidbin,
}

fn format(target: Option<Target>, path: &Path) -> Format {
    match (target, trace_file::extension(path).as_str()) {
        (Some(Target::Std), _) | (None, "std" | "txt") => Format::Std,
        (Some(Target::Rapidbin), _) | (None, "data" | "rbin") => Format::RapidBin,
        _ => Format::Racefuzz,
    }
}

impl Destination {
    /// Fails now if the file cannot be written.
    pub fn open(&self) -> Result<OutputFile, FileError> {
        OutputFile::new(&self.output)
    }

    /// Writes the trace to the `file` that [`Self::open`] gave, and prints its warnings.
    pub fn write(
        &self,
        file: &OutputFile,
        source: &dyn Source,
        mut summary: Summary,
    ) -> Result<(), FileError> {
        let (compression, name) = trace_file::compression_of(&self.output);
        file.write(|file| {
            trace_file::compress(compression, file, |file| {
                formats::convert(source, &mut summary, format(self.to, &name), file)
                    .map_err(io::Error::other)
            })
        })?;
        summary.warnings.iter().for_each(|warning| warn(warning));
        Ok(())
    }
}

pub fn run(Args { trace, destination }: Args) -> Result<Exit> {
    let (input, file) = (TraceFile::open(&trace)?, destination.open()?);
    let source = Stream(|| input.rewound());
    let summary = source.scan(&mut |_| {}).map_err(|cause| input.invalid(cause))?.into_owned();
    destination.write(&file, &source, summary)?;
    Ok(Exit::Done)
}
