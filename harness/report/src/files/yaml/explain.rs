//! The YAML parser's errors, in words for someone who is editing the file.

use crate::files::error::{Error, Position};

/// Serde's terms, and ours.
const REWORDINGS: [(&str, &str); 8] = [
    ("unknown field", "unknown key"),
    ("duplicate field", "duplicate key"),
    ("missing field", "missing key"),
    ("invalid type: sequence", "found a list"),
    ("invalid type: map", "found keys and values"),
    ("invalid type: ", "found "),
    ("expected a sequence", "expected a list, in `[ ]` or with a `-` before each item"),
    (
        "deserializing from YAML containing more than one document is not supported",
        "the file holds several YAML documents: remove the `---` between them",
    ),
];

/// Rewords an `error` in `text`.
pub fn error(error: &serde_yaml::Error, text: &str) -> Error {
    let position = error.location().map(|at| Position { line: at.line(), column: at.column() });
    let message = error.to_string();
    // The message repeats the position, and opens with a path such as `tests[0].runs: `.
    let mut cause = match message.split_once(": ") {
        Some((path, cause)) if !path.contains(' ') => cause.to_owned(),
        _ => message,
    };
    for (theirs, ours) in REWORDINGS {
        cause = cause.replacen(theirs, ours, 1);
    }
    if let Some(Position { line, column }) = position {
        cause = cause.replacen(&format!(" at line {line} column {column}"), "", 1);
        if let Some(hint) = text.lines().nth(line - 1).and_then(|line| hint(&cause, line)) {
            cause = format!("{cause}; {hint}");
        }
    }
    let repeated = cause.strip_prefix("duplicate key `").and_then(|key| key.strip_suffix('`'));
    let repeated = repeated.and_then(|key| second_appearance(key, position?, text));
    Error { position: repeated.or(position), cause }
}

/// Where `key` comes again in the mapping that begins at `start`, which is all that serde gives.
/// Unless a mapping is in braces, its keys are all in one column.
fn second_appearance(key: &str, start: Position, text: &str) -> Option<Position> {
    let lines = (1..).zip(text.lines()).skip(start.line - 1);
    let mut rests = lines.filter_map(|(line, text)| Some((line, text.get(start.column - 1..)?)));
    rests.clone().next().filter(|(_, rest)| !rest.starts_with('{'))?;
    let mut find = || rests.find(|(_, rest)| rest.split(':').next() == Some(key));
    find().and(find()).map(|(line, _)| Position { line, ..start })
}

/// The likely fix for slips that the parser describes in its own terms.
fn hint(cause: &str, line: &str) -> Option<&'static str> {
    let indentation = &line[..line.len() - line.trim_start().len()];
    if indentation.contains('\t') {
        Some("indent with spaces, not tabs")
    } else if line.starts_with("```") {
        Some("remove the Markdown fence around the YAML")
    } else if line.contains('\u{a0}') {
        Some("this line has a no-break space: type a plain one")
    } else if cause.contains("scanning an alias") || cause.contains("unknown anchor") {
        Some("put quotes around a value that starts with `*`")
    } else if cause.contains("quoted scalar") && line.contains('\\') {
        Some("inside double quotes, write a path with `/`")
    } else if cause.contains("mapping values are not allowed") {
        Some("check the indentation, and put quotes around a value that contains `: `")
    } else {
        None
    }
}

/// Rejects what the parser would reject without a position, and text that `is_malformed` in the
/// encoding that it was taken to have.
pub fn check_characters(text: &str, is_malformed: bool) -> Result<(), Error> {
    for (line, content) in (1..).zip(text.lines()) {
        for (column, character) in (1..).zip(content.chars()) {
            let cause = match character {
                char::REPLACEMENT_CHARACTER if is_malformed => {
                    "this is not UTF-8: save the file as UTF-8".into()
                }
                '\t' => continue,
                _ if !character.is_control() => continue,
                _ => format!("YAML cannot hold the control character {character:?}"),
            };
            return Err(Error { position: Some(Position { line, column }), cause });
        }
    }
    Ok(())
}
