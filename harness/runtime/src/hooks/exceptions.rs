//! C++ exceptions: why one ended the program, and who may free one.
//!
//! An exception that is passed between threads, as by a future, has a reference count inside the
//! C++ library, where no hook sees it. Without the edges below, the thread that frees it would seem
//! to race with the one that caught it.

use racefuzz_core::engine::{OpKind, Ordering};

use super::pthread::Object;
use crate::state::Mode;
use crate::stub::Frame;
use crate::sys::Original;

/// The classes of libstdc++'s exceptions: as thrown, and as thrown again from an `exception_ptr`.
const PRIMARY: u64 = u64::from_be_bytes(*b"GNUCC++\0");
const DEPENDENT: u64 = u64::from_be_bytes(*b"GNUCC++\x01");

/// Whether an exception of this class is C++'s, from any vendor's library.
pub fn is_cxx(class: u64) -> bool {
    class.to_be_bytes()[4..7] == *b"C++"
}

/// Why `std::terminate` was called, if its handler has printed the end of `output`.
pub fn termination(output: &[u8]) -> Option<String> {
    let output = String::from_utf8_lossy(output);
    let (_, said) = output.rsplit_once("terminate called ")?;
    let Some(thrown) = said.strip_prefix("after throwing an instance of '") else {
        return Some(
            "`std::terminate` was called, as it is when a joinable thread is destroyed".into(),
        );
    };
    let (name, rest) = thrown.split_once("'\n")?;
    let what = rest.trim().strip_prefix("what():").map(|what| format!(": {}", what.trim()));
    Some(format!("uncaught `{name}`{}", what.unwrap_or_default()))
}

/// Notes that the running thread gives up a reference to the thrown object at `address`.
fn let_go(address: usize) {
    if address != 0 && Mode::now() == Mode::Program {
        Object::unplaced(address as *const u8).record_quietly(OpKind::Update(Ordering::AcqRel));
    }
}

/// A handler has ended. The thrown object follows the `header`, or is named ten words before it.
unsafe extern "C" fn end_catch(_: &Frame, header: *const usize) -> usize {
    static ORIGINAL: Original = Original::named(c"_Unwind_DeleteException");
    // SAFETY: the class says which of libstdc++'s layouts the header is part of.
    unsafe {
        match header.read() as u64 {
            PRIMARY => let_go(header.add(4) as usize),
            DEPENDENT => let_go(header.sub(10).read()),
            _ => {}
        }
        ORIGINAL.call([header as usize])
    }
}

replace! {
    _Unwind_DeleteException => end_catch;
}

/// Wraps functions that drop the `exception_ptr` in the given word of their object.
macro_rules! wrap_releases {
    ($($symbol:ident[$word:literal];)*) => {$(
        const _: () = {
            unsafe extern "C" fn release(_: &Frame, object: *const usize) -> usize {
                static ORIGINAL: Original = Original::named(c_name!($symbol));
                // SAFETY: the caller passes such an object.
                unsafe {
                    let_go(object.add($word).read());
                    ORIGINAL.call([object as usize])
                }
            }
            export!(concat!("__wrap_", stringify!($symbol)) => release;);
        };
    )*};
}

wrap_releases! {
    _ZNSt15__exception_ptr13exception_ptr10_M_releaseEv[0];
    _ZNSt13__future_base12_Result_baseD2Ev[1];
}
