//! Bytes to text, however an editor or a shell saved them.

/// Decodes UTF-8 or UTF-16, drops byte order marks, and ends every line with `\n`.
///
/// What is not valid becomes U+FFFD, since a log may hold anything that a program printed.
pub fn decode(bytes: &[u8]) -> String {
    let text = match bytes {
        // Without a mark, UTF-16 shows in the zero half of an ASCII first character.
        [0xff, 0xfe, ..] | [1..=0x7f, 0, _, 0, ..] => utf16(bytes, u16::from_le_bytes),
        [0xfe, 0xff, ..] | [0, 1..=0x7f, 0, _, ..] => utf16(bytes, u16::from_be_bytes),
        _ => String::from_utf8_lossy(bytes).into_owned(),
    };
    text.trim_start_matches('\u{feff}')
        .trim_end_matches(DOS_END_OF_FILE)
        .replace("\r\r\n", "\n")
        .replace("\r\n", "\n")
        .replace('\r', "\n")
}

const DOS_END_OF_FILE: char = '\u{1a}';

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> String {
    let units: Vec<u16> = bytes.as_chunks().0.iter().copied().map(unit).collect();
    String::from_utf16_lossy(&units)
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
