//! C++ exceptions: why one ended the program, and who may free one.
//!
//! An exception that is passed between threads, as by a future, has a reference count inside the
//! C++ library, where no hook sees it. Without the edges below, the thread that frees it would seem
//! to race with the one that caught it.

use racefuzz_core::engine::{OpKind, Ordering};

use super::object::Object;
use crate::arch::Frame;
use crate::mode::Mode;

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
    // SAFETY: the class says which of libstdc++'s layouts the header is part of.
    unsafe {
        match header.read() as u64 {
            PRIMARY => let_go(header.add(4) as usize),
            DEPENDENT => let_go(header.sub(10).read()),
            _ => {}
        }
        original!(_Unwind_DeleteException).call([header as usize])
    }
}

replace! {
    _Unwind_DeleteException => end_catch;
}

// These drop an `exception_ptr`, which is the first or the second word of their object.
wrap! {
    |_|
    _ZNSt15__exception_ptr13exception_ptr10_M_releaseEv(this) let_go(*(this as *const usize));
    _ZNSt13__future_base12_Result_baseD2Ev(this) let_go(*(this as *const usize).add(1));
}
