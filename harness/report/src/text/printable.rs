//! Makes text from the program under test safe to print, and short enough to read.

use super::numbers::counted;

/// The lines kept from the start of a long block.
const HEAD_LINES: usize = 15;
/// The lines kept from its end, where a failure usually shows.
const TAIL_LINES: usize = 25;
/// The characters kept from a long line.
const LINE_CHARS: usize = 400;

/// A visible stand-in for a character that a terminal would act on; any other character itself.
///
/// One character gives one character, so that columns keep their meaning.
pub fn visible(c: char) -> char {
    const CONTROL_PICTURES: u32 = 0x2400;
    match c {
        '\t' => c,
        '\0'..='\x1f' => {
            char::from_u32(CONTROL_PICTURES + u32::from(c)).unwrap_or(char::REPLACEMENT_CHARACTER)
        }
        '\x7f' => '␡',
        // The eight-bit controls, line and paragraph separators, and changes of writing direction.
        '\u{80}'..='\u{9f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => {
            char::REPLACEMENT_CHARACTER
        }
        _ => c,
    }
}

/// All of `text`, on one line.
pub fn line(text: &str) -> String {
    text.chars().map(visible).collect::<String>().replace('\t', "    ")
}

/// The start of `text`, on one line, with a count of what is left out.
pub fn clipped_line(text: &str) -> String {
    let Some((end, _)) = text.char_indices().nth(LINE_CHARS) else {
        return line(text);
    };
    let (kept, rest) = text.split_at(end);
    format!("{} [{}]", line(kept), counted(rest.chars().count() as u64, "more character"))
}

/// The first and last lines of `text`, with a count of those between; none if it is blank.
pub fn block(text: &str) -> Option<String> {
    let lines: Vec<_> = text.trim_end().lines().skip_while(|line| line.trim().is_empty()).collect();
    let clipped =
        |lines: &[&str]| lines.iter().copied().map(clipped_line).collect::<Vec<_>>().join("\n");
    match lines.len().saturating_sub(HEAD_LINES + TAIL_LINES) {
        // Saying that one line is left out would take a line too.
        0 | 1 => (!lines.is_empty()).then(|| clipped(&lines)),
        left_out => Some(format!(
            "{}\n[{} left out]\n{}",
            clipped(&lines[..HEAD_LINES]),
            counted(left_out as u64, "line"),
            clipped(&lines[HEAD_LINES + left_out..]),
        )),
    }
}
