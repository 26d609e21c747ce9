//! The named litmus tests of the memory model, on `std`'s atomics. Each run writes down its outcome.

#[allow(dead_code, reason = "the tests that compare the outcomes use the rest")]
mod language;

mod on_std {
    use std as rt;

    use super::language;

    include!("perform.rs");
}

macro_rules! litmus_tests {
    ($($name:ident: $verdict:ident $text:literal,)*) => {$(
        #[test]
        fn $name() {
            let program = language::Litmus::parse($text).program;
            crate::outcomes::write_down(stringify!($name), on_std::perform(&program));
        }
    )*};
}

include!("named.rs");
