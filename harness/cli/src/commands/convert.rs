//! `convert`.

use std::io;
use std::path::{Path, PathBuf};

use clap::ValueEnum;
use racefuzz::recording::Source;
use racefuzz::recording::formats::{self, Format};

use super::predict::text::warn;
use crate::error::Error;
use crate::exit::Exit;
use crate::trace_file::{self, TraceFile};
use crate::whole_file::WholeFile;

/// Write a trace in another format
#[derive(clap::Args)]
pub struct Args {
    /// A trace in any format, perhaps under gzip or zstd; `-` for standard input
    trace: PathBuf,
    /// Where to write it. A name that ends with .gz or .zst compresses it
    #[arg(long, short, value_name = "FILE")]
    output: PathBuf,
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

pub fn run(Args { trace, output, to }: Args) -> Result<Exit, Error> {
    let (input, file) = (TraceFile::open(&trace)?, WholeFile::new(&output)?);
    let open = || input.rewound();
    let source = Source::Stream(&open);
    let mut summary = source.scan(&mut |_| {}).map_err(|cause| input.invalid(cause))?.into_owned();
    let (compression, name) = trace_file::compression_of(&output);
    file.write(|file| {
        trace_file::compress(compression, file, |file| {
            formats::convert(source, &mut summary, format(to, &name), file)
                .map_err(io::Error::other)
        })
    })?;
    summary.warnings.iter().for_each(|warning| warn(warning));
    Ok(Exit::Done)
}
