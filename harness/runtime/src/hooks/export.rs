//! The ways in which a hook takes the place of a function.

/// Exports each `symbol` as a stub for its function.
macro_rules! export {
    ($($symbol:expr => $function:path;)*) => {$(
        const _: () = {
            stub!(#[unsafe(export_name = $symbol)] entry => $function);
        };
    )*};
}

/// Replaces each `symbol` by a stub for its function, in the program's threads or, after
/// `harness:`, in every fiber.
///
/// Anywhere else the call jumps to the original, and leaves no frame of this library on the stack:
/// on real threads, exceptions and cancellation unwind through many of these functions.
macro_rules! replace {
    (harness: $($symbol:ident => $function:path;)*) => {
        $(replace!(@stub $symbol, $function, Mode::Program | Mode::Harness);)*
    };
    ($($symbol:ident => $function:path;)*) => {
        $(replace!(@stub $symbol, $function, Mode::Program);)*
    };
    (@stub $symbol:ident, $function:path, $modes:pat) => {
        const _: () = {
            stub!(replacement => $function);
            replace!(@route $symbol, replacement, $modes);
        };
    };
    (@route $symbol:ident, $replacement:path, $modes:pat) => {
        const _: () = {
            extern "C" fn destination() -> usize {
                use $crate::mode::Mode;
                match Mode::now() {
                    $modes => $replacement as *const () as usize,
                    _ => original!($symbol).address(),
                }
            }
            export_jump!(stringify!($symbol) => destination);
        };
    };
}

/// Exports a `__wrap_` function for each `name`, which does `before` and then calls the original.
/// The name between the bars is that of the [`Frame`](crate::arch::Frame), for `before` to use.
/// `cargo racefuzz cc` links these in place of the functions that they wrap.
macro_rules! wrap {
    (|$frame:tt| $($name:ident($($argument:ident),*) $before:expr;)*) => {$(
        const _: () = {
            unsafe extern "C" fn wrapper($frame: &Frame, $($argument: usize),*) -> usize {
                // SAFETY: `before` reads only what the original reads, and these are the caller's
                // own arguments.
                unsafe {
                    $before;
                    original!($name).call([$($argument),*])
                }
            }
            export!(concat!("__wrap_", stringify!($name)) => wrapper;);
        };
    )*};
}
