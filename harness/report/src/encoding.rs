//! Bytes to text, however an editor or a shell saved them.

use std::borrow::Cow;
use std::path::Path;

use encoding_rs::{UTF_8, UTF_16BE, UTF_16LE};

const DOS_END_OF_FILE: char = '\u{1a}';

/// The text in `bytes` without its byte order mark, and whether any of the bytes were invalid.
pub fn to_text(bytes: &[u8]) -> (Cow<'_, str>, bool) {
    // YAML 1.2 (section 5.2) allows UTF-16 without a mark, and tells it by the zero half of an ASCII
    // first character. A mark overrides this choice.
    let unmarked = match bytes {
        [1..=0x7f, 0, ..] => UTF_16LE,
        [0, 1..=0x7f, ..] => UTF_16BE,
        _ => UTF_8,
    };
    let (text, _, is_malformed) = unmarked.decode(bytes);
    (text, is_malformed)
}

/// Decodes UTF-8 or UTF-16, drops byte order marks, and ends every line with `\n`.
///
/// What is not valid becomes U+FFFD, since a log may hold anything that a program printed.
pub fn decode(bytes: &[u8]) -> String {
    let (text, _) = to_text(bytes);
    text.trim_start_matches('\u{feff}')
        .trim_end_matches(DOS_END_OF_FILE)
        .replace("\r\r\n", "\n")
        .replace("\r\n", "\n")
        .replace('\r', "\n")
}

/// The text of a source file, with lines and columns as rustc counts them.
pub fn read_source(path: &Path) -> Option<String> {
    // Debug info can name a pipe or a device, such as /dev/stdin, and reading that might block.
    let bytes = path.is_file().then(|| std::fs::read(path).ok())??;
    Some(to_text(&bytes).0.into())
}

#[cfg(test)]
mod tests {
    use super::decode;

    #[test]
    fn encodings_read_the_same() {
        for text in ["a: é\n", "\u{feff}a: é\n"] {
            assert_eq!(decode(text.as_bytes()), "a: é\n");
            for order in [u16::to_le_bytes, u16::to_be_bytes] {
                let bytes: Vec<u8> = text.encode_utf16().flat_map(order).collect();
                assert_eq!(decode(&bytes), "a: é\n");
            }
        }
    }

    #[test]
    fn line_endings_read_the_same() {
        assert_eq!(decode(b"a\r\nb\rc\r\r\nd\n\x1a"), "a\nb\nc\nd\n");
    }
}
