//! Instruments a precompiled library.
//!
//! The objects in the toolchain's rlibs carry their LLVM bitcode, and its linker can run passes
//! over bitcode. So this needs neither nightly nor the library's source, and since the crate's
//! metadata is untouched, the result links with everything that the original does.

use std::fmt::Display;
use std::fs::{self, File};
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Error, Result, anyhow};
use ar_archive_writer::{
    ArchiveKind, DEFAULT_OBJECT_READER, NewArchiveMember, write_archive_to_stream,
};
use object::read::archive::ArchiveFile;
use object::{Object, ObjectSection};

use crate::build::tool::output_of;
use crate::build::toolchain::OLDEST_RUSTC;
use crate::error::could_not;

/// The arguments that make `rust-lld` compile bitcode to an instrumented object.
pub fn linker_args(llvm_options: &[&'static str]) -> Vec<&'static str> {
    let mut args = vec!["-flavor", "gnu", "-r", "--lto-newpm-passes=forceattrs,tsan"];
    // Frames inside `std` are never shown as calling context, so its tail calls may stay. Its
    // bitcode already asks for frame pointers.
    let no_entry_hooks = "-tsan-instrument-func-entry-exit=0";
    let others = llvm_options.iter().filter(|&&option| option != no_entry_hooks);
    let options = others.chain([&no_entry_hooks]);
    args.extend(options.flat_map(|option| ["-mllvm", option]));
    args
}

/// Writes an instrumented copy of the rlib `from` to `to`, leaving work files in `scratch`.
pub fn instrument(
    linker: &Path,
    args: &[&str],
    from: &Path,
    to: &Path,
    scratch: &Path,
) -> Result<()> {
    let bytes = fs::read(from).with_context(could_not("read", from))?;
    let archive = ArchiveFile::parse(&*bytes).map_err(|error| unusable(from, error))?;

    let mut members = Vec::new();
    for member in archive.members() {
        let member = member.map_err(|error| unusable(from, error))?;
        let name = String::from_utf8_lossy(member.name()).into_owned();
        let data = member.data(&*bytes).map_err(|error| unusable(from, error))?;
        let data = if name.ends_with(".rcgu.o") {
            let bitcode =
                bitcode_of(data).ok_or_else(|| unusable(from, "it carries no bitcode"))?;
            compile(linker, args, bitcode, &scratch.join(&name))?
        } else {
            data.to_vec()
        };
        members.push(NewArchiveMember::new(data, &DEFAULT_OBJECT_READER, name));
    }

    let write = || {
        let mut file = File::create(to)?;
        write_archive_to_stream(&mut file, &members, ArchiveKind::Gnu, false, None)?;
        // The cache trusts whatever it finds, even after a power cut.
        file.sync_all()
    };
    write().with_context(could_not("write", to))
}

/// The error for a `library` that is not what the official toolchains ship.
pub fn unusable(library: &Path, reason: impl Display) -> Error {
    anyhow!(
        "cannot instrument `{}`: {reason}; use rustc {OLDEST_RUSTC} or later, as installed by rustup",
        library.display()
    )
}

fn bitcode_of(object: &[u8]) -> Option<&[u8]> {
    object::File::parse(object).ok()?.section_by_name(".llvmbc")?.data().ok()
}

/// Compiles `bitcode` to the file `object`, and returns its contents.
fn compile(linker: &Path, args: &[&str], bitcode: &[u8], object: &Path) -> Result<Vec<u8>> {
    let input = object.with_extension("bc");
    fs::write(&input, bitcode).with_context(could_not("write", &input))?;
    output_of(Command::new(linker).args(args).arg(&input).arg("-o").arg(object))?;
    fs::read(object).with_context(could_not("read", object))
}
