//! Adds a section to a linked executable, without moving anything that is in it.

use std::io;

use object::elf::{FileHeader64, SHN_LORESERVE, SHT_PROGBITS, SectionHeader64};
use object::read::elf::{FileHeader, SectionHeader};
use object::{LittleEndian as LE, pod};

/// Appends `contents` as a section that is not loaded, and after it new copies of the sections'
/// names and headers.
pub fn append(file: &mut Vec<u8>, name: &str, contents: &[u8]) -> io::Result<()> {
    let Parts { mut header, mut sections, mut names } = parts(file).map_err(io::Error::other)?;
    let count = u16::try_from(sections.len() + 1).ok().filter(|&count| count < SHN_LORESERVE);
    header.e_shnum.set(LE, count.ok_or(io::Error::other("it has too many sections"))?);

    let mut section = sections[0];
    section.sh_name.set(LE, names.len() as u32);
    section.sh_type.set(LE, SHT_PROGBITS);
    section.sh_addralign.set(LE, 8);
    place(file, &mut section, contents);
    sections.push(section);

    names.extend(name.bytes().chain([0]));
    place(file, &mut sections[usize::from(header.e_shstrndx.get(LE))], &names);
    header.e_shoff.set(LE, push_aligned(file, pod::bytes_of_slice(&sections)));
    file[..size_of_val(&header)].copy_from_slice(pod::bytes_of(&header));
    Ok(())
}

struct Parts {
    header: FileHeader64<LE>,
    sections: Vec<SectionHeader64<LE>>,
    names: Vec<u8>,
}

fn parts(file: &[u8]) -> object::Result<Parts> {
    let header = FileHeader64::<LE>::parse(file)?;
    let names = header.section_strings_index(LE, file)?;
    let names = header.sections(LE, file)?.section(names)?.data(LE, file)?.to_vec();
    Ok(Parts { header: *header, sections: header.section_headers(LE, file)?.to_vec(), names })
}

fn place(file: &mut Vec<u8>, section: &mut SectionHeader64<LE>, contents: &[u8]) {
    section.sh_offset.set(LE, push_aligned(file, contents));
    section.sh_size.set(LE, contents.len() as u64);
}

/// Gives the offset at which `bytes` now are.
fn push_aligned(file: &mut Vec<u8>, bytes: &[u8]) -> u64 {
    let offset = file.len().next_multiple_of(8);
    file.resize(offset, 0);
    file.extend(bytes);
    offset as u64
}
