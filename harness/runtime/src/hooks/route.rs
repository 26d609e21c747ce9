//! Functions that are replaced only while the program is controlled.
//!
//! Otherwise the call jumps to the original, and leaves no frame of this library on the stack: on
//! real threads, exceptions and cancellation unwind through many of these functions.

use std::arch::naked_asm;

use crate::state::Mode;
use crate::sys::Original;

/// Where the calls of one function go.
pub struct Route {
    pub original: Original,
    pub replacement: unsafe extern "C" fn(),
    /// Whether libtest's main thread gets the replacement too.
    pub serves_harness: bool,
}

extern "C" fn destination(route: &Route) -> usize {
    match Mode::now() {
        Mode::Program => route.replacement as usize,
        Mode::Harness if route.serves_harness => route.replacement as usize,
        _ => route.original.address(),
    }
}

/// Jumps along the route in `r11`, with the caller's arguments.
#[unsafe(naked)]
pub unsafe extern "C" fn follow() {
    naked_asm!(
        "push rbp",
        "mov rbp, rsp",
        "push rdi", "push rsi", "push rdx", "push rcx", "push r8", "push r9",
        "mov rdi, r11",
        "call {destination}",
        "pop r9", "pop r8", "pop rcx", "pop rdx", "pop rsi", "pop rdi",
        "pop rbp",
        "jmp rax",
        destination = sym destination,
    )
}

/// Replaces each `symbol` by a [stub](crate::stub) for its function, in the program's threads or,
/// after `harness:`, in every fiber.
macro_rules! replace {
    (harness: $($symbol:ident => $function:path;)*) => {
        $(replace!(@stub $symbol, $function, true);)*
    };
    ($($symbol:ident => $function:path;)*) => {
        $(replace!(@stub $symbol, $function, false);)*
    };
    (@stub $symbol:ident, $function:path, $serves_harness:literal) => {
        const _: () = {
            stub!(replacement => $function);
            replace!(@route $symbol, replacement, $serves_harness);
        };
    };
    (@route $symbol:ident, $replacement:path, $serves_harness:literal) => {
        const _: () = {
            use $crate::hooks::route::{Route, follow};

            static ROUTE: Route = Route {
                original: $crate::sys::Original::named(c_name!($symbol)),
                replacement: $replacement,
                serves_harness: $serves_harness,
            };

            #[unsafe(naked)]
            #[unsafe(export_name = stringify!($symbol))]
            unsafe extern "C" fn entry() {
                std::arch::naked_asm!(
                    "lea r11, [rip + {route}]",
                    "jmp {follow}",
                    route = sym ROUTE,
                    follow = sym follow,
                )
            }
        };
    };
}

/// An identifier as a C string.
macro_rules! c_name {
    ($name:ident) => {
        match std::ffi::CStr::from_bytes_with_nul(concat!(stringify!($name), "\0").as_bytes()) {
            Ok(name) => name,
            Err(_) => unreachable!(),
        }
    };
}
