//! Source files, and the span to underline for a line and a column.

use std::ops::Range;
use std::path::Path;

use super::printable::visible;
use crate::encoding::read_source;

/// A source file, made printable with every line and column still in its place.
pub struct Source(String);

impl Source {
    /// Reads a file, if it is there.
    pub fn read(path: &Path) -> Option<Self> {
        read_source(path).map(|text| Self::new(&text))
    }

    fn new(text: &str) -> Self {
        Self(text.lines().flat_map(|line| line.chars().map(visible).chain(['\n'])).collect())
    }

    /// The text that spans refer to.
    pub fn text(&self) -> &str {
        &self.0
    }

    /// The bytes of the expression at `column`, or of the trimmed line if there is none.
    ///
    /// Both count from 1. A line that is missing or blank, as after an edit, has no span.
    pub fn span(&self, line: u32, column: u32) -> Option<Range<usize>> {
        let mut lines = self.0.split_inclusive('\n');
        let offset: usize = lines.by_ref().take(line.checked_sub(1)? as usize).map(str::len).sum();
        let code = lines.next().map(str::trim_end).filter(|code| !code.is_empty())?;
        let at_column =
            column.checked_sub(1).and_then(|skip| code.char_indices().nth(skip as usize));
        let span = match at_column {
            Some((start, c)) if !c.is_whitespace() => {
                start..code.len() - after_expression(&code[start..]).len()
            }
            _ => code.len() - code.trim_start().len()..code.len(),
        };
        Some(offset + span.start..offset + span.end)
    }
}

/// What follows the path, field or call that starts `code`; at least one character is consumed.
///
/// A chain ends with its first call: in `a.lock().unwrap()` it is `lock` that matters.
fn after_expression(code: &str) -> &str {
    let mut rest = code.trim_start_matches(['*', '&', '!']).trim_start_matches(is_word);
    loop {
        let after_dot = rest.strip_prefix('.').or_else(|| rest.strip_prefix("::"));
        if let Some(member) = after_dot.filter(|member| member.starts_with(is_word)) {
            rest = member.trim_start_matches(is_word);
        } else if rest.starts_with('[') {
            rest = after_brackets(rest);
        } else if rest.starts_with('(') || rest.starts_with("!(") {
            return after_brackets(rest);
        } else if rest.len() < code.len() {
            return rest;
        } else {
            return code.strip_prefix(|_| true).unwrap_or(code);
        }
    }
}

/// What follows the first pair of brackets in `code`; nothing if they close on a later line.
fn after_brackets(code: &str) -> &str {
    let (mut depth, mut in_string) = (0, false);
    let mut chars = code.chars();
    while let Some(c) = chars.next() {
        match c {
            '\\' => _ = chars.next(),
            '"' => in_string = !in_string,
            _ if in_string => {}
            '(' | '[' | '{' => depth += 1,
            ')' | ']' | '}' if depth == 1 => break,
            ')' | ']' | '}' => depth -= 1,
            _ => {}
        }
    }
    chars.as_str()
}

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

#[cfg(test)]
mod tests {
    use super::*;

    fn underlined(text: &str, line: u32, column: u32) -> Option<String> {
        let source = Source::new(text);
        source.span(line, column).map(|span| source.text()[span].to_owned())
    }

    #[test]
    fn underlines_the_expression_at_the_column() {
        for (code, column, expected) in [
            ("let a = self.balance.lock().unwrap();", 9, "self.balance.lock()"),
            ("let a = self.balance.lock().unwrap();", 22, "lock()"),
            ("*slots[i + 1].get() = 1;", 1, "*slots[i + 1].get()"),
            ("drop(Box::from_raw(p));", 6, "Box::from_raw(p)"),
            (r#"assert!(ok, "no \" :)"); // why"#, 1, r#"assert!(ok, "no \" :)")"#),
            ("spawn(|| {  ", 1, "spawn(|| {"),
            ("for i in start..end {", 10, "start"),
            ("let größe = zähler.0;", 13, "zähler.0"),
            ("    };", 5, "}"),
        ] {
            assert_eq!(underlined(code, 1, column).as_deref(), Some(expected), "in {code}");
        }
    }

    #[test]
    fn underlines_the_line_when_the_column_is_no_help() {
        for column in [0, 2, 99, u32::MAX] {
            assert_eq!(underlined("{\n    x += 1; \n}", 2, column).as_deref(), Some("x += 1;"));
        }
    }

    #[test]
    fn a_missing_or_blank_line_has_no_span() {
        for line in [0, 2, 4, u32::MAX] {
            assert_eq!(underlined("a\n  \nb\n", line, 1), None);
        }
    }

    #[test]
    fn every_column_gives_something_to_underline() {
        let code = "\t→ é.(\"\\ [漢]) ]::!( \u{9b}*&'\\";
        for column in 0..40 {
            assert!(underlined(code, 1, column).is_some_and(|span| !span.is_empty()));
        }
    }
}
