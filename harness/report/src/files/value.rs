//! Kinds of value that several keys take. Each is parsed from the text as typed, quoted or not.

use std::str::FromStr;

/// A whole number from 1 to `MAX`, perhaps grouped as in `50_000`.
#[derive(Clone, Copy)]
pub struct Count<const MAX: u64 = { u64::MAX }>(pub u64);

impl<const MAX: u64> FromStr for Count<MAX> {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.trim().replace('_', "").parse() {
            Ok(count) if (1..=MAX).contains(&count) => Ok(Self(count)),
            _ if MAX == u64::MAX => Err(expected("a whole number from 1", text)),
            _ => Err(expected(&format!("a whole number from 1 to {MAX}"), text)),
        }
    }
}

/// A boolean, in the spellings of YAML 1.1 as well.
#[derive(Clone, Copy)]
pub struct Switch(pub bool);

impl FromStr for Switch {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.trim().to_lowercase().as_str() {
            "true" | "yes" | "on" => Ok(Self(true)),
            "false" | "no" | "off" => Ok(Self(false)),
            _ => Err(expected("`true` or `false`", text)),
        }
    }
}

/// The format's version, if it is the one that this release reads.
pub struct Version;

impl FromStr for Version {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.trim().trim_end_matches(".0").parse::<u64>() {
            Ok(1) => Ok(Self),
            Ok(newer @ 2..) => Err(format!(
                "this file has format version {newer}, and this racefuzz reads version 1: \
                 update racefuzz"
            )),
            _ => Err(expected("version 1", text)),
        }
    }
}

/// The message for `text` where `what` should be.
pub fn expected(what: &str, text: &str) -> String {
    const SHOWN: usize = 80;
    let shown: String = text.chars().take(SHOWN).collect();
    match text.trim() {
        "" => format!("expected {what}, found nothing"),
        _ if shown.len() < text.len() => format!("expected {what}, found `{shown}…`"),
        _ => format!("expected {what}, found `{shown}`"),
    }
}
