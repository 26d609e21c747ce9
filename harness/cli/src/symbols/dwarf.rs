//! The inline frames at an address, as the debug info gives them.

use std::cell::OnceCell;
use std::iter;
use std::sync::Arc;

use gimli::{
    AttributeValue, DebugInfoOffset, EndianSlice, LittleEndian, Unit, UnitHeader, UnitOffset,
    UnitRef,
};
use object::{CompressionFormat, Object, ObjectSection};

use super::executable::{Cause, Executable};

type Reader<'image> = EndianSlice<'image, LittleEndian>;

/// An inlined call refers to its function, and a method to its declaration. A chain much longer
/// than that is a cycle.
const MAX_REFERENCES: usize = 8;

/// An executable's debug info. Each part is parsed when it is first needed.
pub struct Dwarf<'image> {
    sections: Arc<gimli::Dwarf<Reader<'image>>>,
    context: addr2line::Context<Reader<'image>>,
    /// In order of offset, to follow references between units, which `context` does not offer.
    units: Vec<LazyUnit<'image>>,
}

struct LazyUnit<'image> {
    header: UnitHeader<Reader<'image>>,
    parsed: OnceCell<Option<Unit<Reader<'image>>>>,
}

/// One function, perhaps inlined, at an address.
pub struct RawFrame<'dwarf, 'image> {
    /// The path that the compiler recorded.
    pub file: &'dwarf str,
    /// The line, from 1; 0 if there is none.
    pub line: u32,
    /// The column, from 1; 0 if there is none.
    pub column: u32,
    mangled_name: Option<Reader<'image>>,
    entry: Option<(UnitRef<'dwarf, Reader<'image>>, UnitOffset)>,
}

impl RawFrame<'_, '_> {
    /// The function's demangled path, without a hash.
    pub fn function(&self) -> String {
        match self.mangled_name {
            Some(name) => addr2line::demangle_auto(name.to_string_lossy(), None).into_owned(),
            None => "<unknown>".to_owned(),
        }
    }
}

impl<'image> Dwarf<'image> {
    /// Indexes the compilation units of `executable`.
    pub fn parse(executable: &'image Executable) -> Result<Self, Cause> {
        let elf = executable.elf()?;
        let sections = Arc::new(gimli::Dwarf::load(|id| {
            let section = elf.section_by_name(id.name());
            match section.map(|section| section.compressed_data()).transpose()? {
                None => Ok(Reader::default()),
                Some(section) if section.format == CompressionFormat::None => {
                    Ok(Reader::new(section.data, LittleEndian))
                }
                Some(_) => Err(Cause::Compressed),
            }
        })?);
        let mut units = Vec::new();
        let mut headers = sections.units();
        while let Some(header) = headers.next()? {
            units.push(LazyUnit { header, parsed: OnceCell::new() });
        }
        let context = addr2line::Context::from_arc_dwarf(Arc::clone(&sections))?;
        Ok(Dwarf { sections, context, units })
    }

    /// The frames at `address` that have a file, innermost first. Damaged debug info counts as missing.
    pub fn frames(&self, address: u64) -> impl Iterator<Item = RawFrame<'_, 'image>> {
        let unit = self.context.find_dwarf_and_unit(address).skip_all_loads();
        let mut frames = self.context.find_frames(address).skip_all_loads().ok();
        iter::from_fn(move || {
            let frame = frames.as_mut()?.next().ok()??;
            let location = frame.location.as_ref();
            Some(RawFrame {
                file: location.and_then(|at| at.file).unwrap_or_default(),
                line: location.and_then(|at| at.line).unwrap_or_default(),
                column: location.and_then(|at| at.column).unwrap_or_default(),
                mangled_name: frame.function.map(|function| function.name),
                entry: unit.zip(frame.dw_die_offset),
            })
        })
        .filter(|frame| !frame.file.is_empty())
    }

    /// The compiler of the code at `address` with its options, and the folder that it ran in.
    pub fn compilation(&self, address: u64) -> Option<(&'image str, &'image str)> {
        let unit = self.context.find_dwarf_and_unit(address).skip_all_loads()?;
        let root = unit.entry(unit.header.root_offset()).ok()?;
        let producer = unit.attr_string(root.attr_value(gimli::DW_AT_producer)?).ok()?;
        let folder = unit.comp_dir.and_then(|folder| folder.to_string().ok());
        Some((producer.to_string().ok()?, folder.unwrap_or_default()))
    }

    /// The name of the frame's function without its path, but with its type arguments:
    /// `drop<std::thread::thread::Inner, std::alloc::System>`. Unlike the mangled name, it has
    /// them, and reads the same, under either mangling scheme. Empty if there is none.
    pub fn instance_name(&self, frame: &RawFrame<'_, 'image>) -> &'image str {
        let name = self.attribute(frame, gimli::DW_AT_name);
        name.and_then(|(unit, name)| unit.attr_string(name).ok()?.to_string().ok())
            .unwrap_or_default()
    }

    /// The line at which the frame's function begins.
    pub fn first_line(&self, frame: &RawFrame<'_, 'image>) -> Option<u64> {
        self.attribute(frame, gimli::DW_AT_decl_line)?.1.udata_value()
    }

    /// An attribute of the frame's function, with the unit that has it.
    fn attribute<'dwarf>(
        &'dwarf self,
        frame: &RawFrame<'dwarf, 'image>,
        name: gimli::DwAt,
    ) -> Option<(UnitRef<'dwarf, Reader<'image>>, AttributeValue<Reader<'image>>)> {
        let (mut unit, mut offset) = frame.entry?;
        for _ in 0..MAX_REFERENCES {
            let entry = unit.entry(offset).ok()?;
            if let Some(value) = entry.attr_value(name) {
                return Some((unit, value));
            }
            let reference = entry
                .attr_value(gimli::DW_AT_abstract_origin)
                .or_else(|| entry.attr_value(gimli::DW_AT_specification))?;
            (unit, offset) = match reference {
                AttributeValue::UnitRef(offset) => (unit, offset),
                AttributeValue::DebugInfoRef(offset) => self.entry_at(offset)?,
                _ => return None,
            };
        }
        None
    }

    fn entry_at(
        &self,
        offset: DebugInfoOffset,
    ) -> Option<(UnitRef<'_, Reader<'image>>, UnitOffset)> {
        let after = self.units.partition_point(|unit| unit.header.offset().0 <= offset.0);
        let LazyUnit { header, parsed } = self.units[..after].last()?;
        let unit = parsed.get_or_init(|| self.sections.unit(*header).ok()).as_ref()?;
        Some((unit.unit_ref(&self.sections), offset.to_unit_offset(header)?))
    }
}
