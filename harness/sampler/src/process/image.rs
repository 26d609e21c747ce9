//! The running executable: its segments, and the command's table of it.

use core::ops::Range;
use core::sync::atomic::{AtomicU8, Ordering::Relaxed};
use core::{ffi::CStr, ptr, slice};

use libc::{Elf64_Ehdr, Elf64_Phdr, Elf64_Shdr, PF_W, PF_X, PROT_EXEC, PROT_READ, PROT_WRITE};

use super::problem::Problem;
use super::sys::{self, Errno};
use crate::settings::Settings;
use crate::table::{Header, SECTION, Site};

const INT3: u8 = 0xcc;

pub struct Image {
    /// How far the loader has moved the executable.
    pub bias: usize,
    /// The settings that the executable was built with.
    pub settings: Settings,
    pub sites: &'static [Site],
    pub imports: &'static [u32],
    locations: &'static [u8],
    segments: Segments,
}

impl Image {
    pub fn load() -> Result<Self, Problem> {
        let descriptor =
            sys::open(c"/proc/self/exe", libc::O_RDONLY).map_err(Problem::Unreadable)?;
        let file = sys::status(descriptor).and_then(|status| {
            let length = status.st_size as usize;
            // SAFETY: the mapping is never removed, and a running executable cannot be written.
            Ok(unsafe { slice::from_raw_parts(sys::map(length, Some(descriptor))?, length) })
        });
        sys::close(descriptor);
        let image = Self::parse(file.map_err(Problem::Unreadable)?);
        image.filter(Self::fits_code).ok_or(Problem::NoTable)
    }

    fn parse(file: &'static [u8]) -> Option<Self> {
        let elf = take::<Elf64_Ehdr>(file, 1)?.0[0];
        let (sections, _) =
            take::<Elf64_Shdr>(file.get(elf.e_shoff as usize..)?, elf.e_shnum.into())?;
        let contents = |section: &Elf64_Shdr| {
            file.get(section.sh_offset as usize..)?.get(..section.sh_size as usize)
        };
        let names = contents(sections.get(usize::from(elf.e_shstrndx))?)?;
        let table = sections.iter().find(|section| text_at(names, section.sh_name) == SECTION)?;
        let (header, rest) = take::<Header>(contents(table)?, 1)?;
        let (sites, rest) = take(rest, header[0].sites as usize)?;
        let (imports, locations) = take(rest, header[0].imports as usize)?;
        let (segments, settings) = (Segments::get(), Settings::from_words(header[0].settings));
        Some(Self { bias: segments.bias, settings, sites, imports, locations, segments })
    }

    /// Whether the table fits the code. It does not if a tool has rewritten the code since.
    fn fits_code(&self) -> bool {
        self.sites.iter().all(|site| {
            self.is_code(self.address_of(site))
                && self.first_byte(site).load(Relaxed) == site.opcode
        })
    }

    pub fn make_code_writable(&self) -> Result<(), Errno> {
        self.segments.code().try_for_each(|code| {
            // SAFETY: no access is taken away.
            unsafe { sys::protect(code.start, code.end, PROT_READ | PROT_WRITE | PROT_EXEC) }
        })
    }

    /// The whole pages that the loader has made read-only after relocating them.
    pub fn relocated_pages(&self) -> Option<Range<usize>> {
        let all = self.segments.ranges(|segment| segment.p_type == libc::PT_GNU_RELRO).next()?;
        Some(all.start & !(sys::PAGE - 1)..all.end & !(sys::PAGE - 1))
    }

    pub fn is_code(&self, address: usize) -> bool {
        self.segments.code().any(|code| code.contains(&address))
    }

    /// From the start of its first code to the end of its last. The loader keeps the gaps.
    pub fn code_span(&self) -> Range<usize> {
        self.segments.code().reduce(|all, next| all.start..next.end).unwrap_or(0..0)
    }

    /// Whether `address` is in the executable's constants, which cannot race.
    pub fn is_constant(&self, address: usize) -> bool {
        let is_read_only = |segment: &Elf64_Phdr| {
            segment.p_type == libc::PT_GNU_RELRO
                || (segment.p_type == libc::PT_LOAD && segment.p_flags & PF_W == 0)
        };
        self.segments.ranges(is_read_only).any(|range| range.contains(&address))
    }

    pub fn address_of(&self, site: &Site) -> usize {
        self.bias + site.address as usize
    }

    /// The index of the first site at or after `address`.
    pub fn first_from(&self, address: usize) -> usize {
        self.sites.partition_point(|site| self.address_of(site) < address)
    }

    pub fn starting_at(&self, address: usize) -> Option<usize> {
        let index = self.first_from(address);
        (self.address_of(self.sites.get(index)?) == address).then_some(index)
    }

    pub fn ending_at(&self, address: usize) -> Option<usize> {
        let index = self.first_from(address).checked_sub(1)?;
        let site = &self.sites[index];
        (self.address_of(site) + usize::from(site.length) == address).then_some(index)
    }

    pub fn location(&self, site: &Site) -> &'static str {
        text_at(self.locations, site.location)
    }

    /// Puts a breakpoint on `site`. Other threads may be running there: they see one byte or the
    /// other, and the handler takes a trap at any site for ours.
    pub fn plant(&self, site: &Site) {
        self.first_byte(site).store(INT3, Relaxed);
    }

    pub fn restore(&self, site: &Site) {
        // Pages that never had a breakpoint stay shared with the file.
        if self.first_byte(site).load(Relaxed) != site.opcode {
            self.first_byte(site).store(site.opcode, Relaxed);
        }
    }

    fn first_byte(&self, site: &Site) -> &AtomicU8 {
        // SAFETY: `fits_code` has found the site in the code, which is writable before any store.
        unsafe { AtomicU8::from_ptr(ptr::with_exposed_provenance_mut(self.address_of(site))) }
    }
}

/// Whether this copy of the sampler is in the executable.
pub fn holds_this_code() -> bool {
    Segments::get().code().any(|code| code.contains(&(holds_this_code as *const ()).addr()))
}

#[derive(Clone, Copy)]
struct Segments {
    headers: &'static [Elf64_Phdr],
    bias: usize,
}

impl Segments {
    fn get() -> Self {
        // SAFETY: the kernel says where it has mapped the executable's program headers.
        let headers: &[Elf64_Phdr] = unsafe {
            let start = ptr::with_exposed_provenance(libc::getauxval(libc::AT_PHDR) as usize);
            slice::from_raw_parts(start, libc::getauxval(libc::AT_PHNUM) as usize)
        };
        let own = headers.iter().find(|segment| segment.p_type == libc::PT_PHDR);
        Self { headers, bias: own.map_or(0, |own| headers.as_ptr().addr() - own.p_vaddr as usize) }
    }

    fn code(self) -> impl Iterator<Item = Range<usize>> {
        self.ranges(|segment| segment.p_type == libc::PT_LOAD && segment.p_flags & PF_X != 0)
    }

    fn ranges(self, is_wanted: fn(&Elf64_Phdr) -> bool) -> impl Iterator<Item = Range<usize>> {
        self.headers.iter().filter(move |segment| is_wanted(segment)).map(move |segment| {
            let start = self.bias + segment.p_vaddr as usize;
            start..start + segment.p_memsz as usize
        })
    }
}

/// The first `count` values in `bytes`, and what follows them. `T` must be all integers.
fn take<T>(bytes: &'static [u8], count: usize) -> Option<(&'static [T], &'static [u8])> {
    let (values, rest) = bytes.split_at_checked(count * size_of::<T>())?;
    let start = values.as_ptr().cast::<T>();
    // SAFETY: the length and alignment are checked, and any bytes are a valid `T`.
    start.is_aligned().then(|| (unsafe { slice::from_raw_parts(start, count) }, rest))
}

fn text_at(strings: &[u8], offset: u32) -> &str {
    let text = || CStr::from_bytes_until_nul(strings.get(offset as usize..)?).ok()?.to_str().ok();
    text().unwrap_or_default()
}
