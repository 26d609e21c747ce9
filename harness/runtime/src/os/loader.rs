//! The dynamic loader's code and records.
//!
//! No thread is switched from while it is in the loader. The thread may hold a lock there that this
//! library needs too, to start a TLS host thread or to look up a function, and cannot wait for.

use std::ffi::{c_int, c_void};
use std::ops::Range;
use std::sync::OnceLock;

use crate::arch;
use crate::arch::layout::PAGE;

/// The loader's own code, once [`Loaded::find`] has run.
static CODE: OnceLock<Range<usize>> = OnceLock::new();

/// The start of glibc's `link_map` for one object.
#[repr(C)]
struct LinkMap {
    base: usize,
    _name: usize,
    /// Tags with their values, up to a tag of 0.
    dynamic: *const [usize; 2],
    next: *const LinkMap,
    _previous: usize,
    _real: usize,
    _namespace: usize,
    /// The object's list of names, which the loader puts right behind the record.
    names: usize,
}

unsafe extern "C" {
    /// The loader's `r_debug`: a version, and the executable.
    static _r_debug: [*const LinkMap; 2];
}

pub fn has_code_at(address: usize) -> bool {
    CODE.get().is_some_and(|code| code.contains(&address))
}

/// The executable's record.
fn executable() -> &'static LinkMap {
    // SAFETY: the loader has set this before any code ran, and never frees the record.
    unsafe { &*_r_debug[1] }
}

/// The memory of the records that lie among no object's statics. A `dlopen` of what is loaded
/// already, as libc's before it first unwinds, has them point into the heap.
fn records() -> impl Iterator<Item = Range<usize>> {
    // SAFETY: the records form a list, and nothing is being loaded or unloaded.
    let all = std::iter::successors(Some(executable()), |object| unsafe { object.next.as_ref() });
    all.map(|object| std::ptr::from_ref(object) as usize..object.names)
        .filter(|record| (1..PAGE).contains(&record.len()))
}

/// What the dynamic loader has loaded.
#[derive(Default)]
pub struct Loaded {
    /// The executable, from its load address to the end of its code.
    pub image: Range<usize>,
    /// This library's code.
    pub own_code: Range<usize>,
    /// The memory that stays writable in every object but this library, and the loader's records.
    pub statics: Vec<Range<usize>>,
    /// How far all objects' thread-locals reach from a thread's descriptor.
    pub thread_local_size: usize,
}

impl Loaded {
    pub fn find() -> Self {
        extern "C" fn visit(object: *mut libc::dl_phdr_info, _: usize, all: *mut c_void) -> c_int {
            // SAFETY: the loader passes a valid description, and the pointer given to it below.
            unsafe { (*all.cast::<Loaded>()).add(&*object) };
            0
        }
        let mut loaded = Self::default();
        // SAFETY: `visit` expects exactly this pointer.
        unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut loaded).cast()) };
        loaded.statics.extend(records());
        loaded
    }

    fn add(&mut self, object: &libc::dl_phdr_info) {
        let base = object.dlpi_addr as usize;
        // SAFETY: the loader gives the address and number of the object's program headers.
        let (headers, handle) = unsafe {
            let headers = std::slice::from_raw_parts(object.dlpi_phdr, object.dlpi_phnum.into());
            (headers, libc::pthread_self() as usize)
        };
        let segments = |kind, flags| {
            let wanted =
                headers.iter().filter(move |h| h.p_type == kind && h.p_flags & flags == flags);
            wanted.map(|h| base + h.p_vaddr as usize..base + (h.p_vaddr + h.p_memsz) as usize)
        };
        if !object.dlpi_tls_data.is_null() {
            let reach = arch::thread_local_reach(handle, object.dlpi_tls_data as usize);
            self.thread_local_size = self.thread_local_size.max(reach);
        }
        // The executable comes first.
        if self.image.is_empty() {
            let code_end = segments(libc::PT_LOAD, libc::PF_X).map(|code| code.end).max();
            self.image = base..code_end.unwrap_or(base);
        }
        // SAFETY: this only reads the auxiliary vector.
        if base == unsafe { libc::getauxval(libc::AT_BASE) } as usize {
            CODE.get_or_init(|| segments(libc::PT_LOAD, libc::PF_X).next().unwrap_or_default());
        }
        let here = Self::find as *const () as usize;
        if let Some(code) = segments(libc::PT_LOAD, libc::PF_X).find(|code| code.contains(&here)) {
            self.own_code = code;
            return;
        }
        let read_only = segments(libc::PT_GNU_RELRO, 0).next().unwrap_or_default();
        for mut segment in segments(libc::PT_LOAD, libc::PF_W) {
            if read_only.contains(&segment.start) {
                segment.start = read_only.end;
            }
            if !segment.is_empty() {
                self.statics.push(segment);
            }
        }
    }
}

/// Runs the executable's `destructor` functions. The loader's own routine for that would mark its
/// objects as finalised, in memory that no snapshot covers.
pub unsafe extern "C" fn finalise_executable() {
    const FINI_ARRAY: usize = 26;
    const FINI_ARRAY_SIZE: usize = 28;
    // SAFETY: the loader has read the same tables, which list functions that take no arguments.
    unsafe {
        let executable = executable();
        let entries = (0..).map(|index| *executable.dynamic.add(index));
        let value = |wanted| {
            let mut entries = entries.clone().take_while(|[tag, _]| *tag != 0);
            entries.find(|[tag, _]| *tag == wanted).map_or(0, |[_, value]| value)
        };
        let functions = (executable.base + value(FINI_ARRAY)) as *const unsafe extern "C" fn();
        for index in (0..value(FINI_ARRAY_SIZE) / size_of::<usize>()).rev() {
            (*functions.add(index))();
        }
    }
}
