//! The named litmus tests as data, for the tests that judge their outcomes.

use super::language::Litmus;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Expected {
    Allowed,
    Forbidden,
}

macro_rules! litmus_tests {
    ($($name:ident: $expected:ident $text:literal,)*) => {
        pub fn named_tests() -> Vec<(&'static str, Expected, Litmus)> {
            vec![$((stringify!($name), Expected::$expected, Litmus::parse($text))),*]
        }
    };
}

include!("named.rs");
