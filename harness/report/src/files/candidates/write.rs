//! Writes a candidates file. A YAML serialiser has neither comments nor one-line lists, and the
//! file is meant to be read and edited.

use super::{Line, Written, WrittenStep};

/// The YAML for `candidates`, each under its comment. [`read`](super::read) gives them back.
pub fn write(candidates: &[(Written, Option<String>)]) -> String {
    let mut lines = vec!["version: 1".to_owned()];
    lines.push(if candidates.is_empty() { "candidates: []" } else { "candidates:" }.to_owned());
    for (candidate, comment) in candidates {
        lines.extend(comment.iter().flat_map(|comment| comment.lines()).map(comment_line));
        let Written { shape, steps, atomic, name, test } = candidate;
        if steps.iter().all(is_bare) {
            let steps: Vec<_> = steps.iter().map(step).collect();
            lines.push(format!("  - {shape}: [{}]", steps.join(", ")));
        } else {
            lines.push(format!("  - {shape}:"));
            lines.extend(steps.iter().map(|one| format!("      - {}", step(one))));
        }
        lines.extend(atomic.then(|| "    atomic: true".to_owned()));
        lines.extend(name.iter().map(|name| format!("    name: {}", scalar(name))));
        lines.extend(test.iter().map(|test| format!("    test: {}", scalar(test))));
    }
    lines.join("\n") + "\n"
}

fn comment_line(text: &str) -> String {
    format!("  # {}", text.replace(needs_escape, " ")).trim_end().to_owned()
}

fn is_bare(step: &WrittenStep) -> bool {
    step.caller.is_none() && step.thread.is_none() && step.occurrence.is_none()
}

fn step(step: &WrittenStep) -> String {
    if is_bare(step) {
        return location(&step.at);
    }
    let mut keys = vec![format!("at: {}", location(&step.at))];
    keys.extend(step.caller.iter().map(|caller| format!("caller: {}", location(caller))));
    keys.extend(step.thread.iter().map(|path| format!("thread: {}", thread(path))));
    keys.extend(step.occurrence.map(|occurrence| format!("occurrence: {occurrence}")));
    format!("{{ {} }}", keys.join(", "))
}

/// `at` as a scalar.
pub fn location(at: &Line) -> String {
    // Without a column, the file `a:1` at line 2 would read as the file `a` at line 1.
    let ambiguous = super::split_location(&at.file).1.is_some();
    scalar(&if ambiguous { format!("{at}:1") } else { at.to_string() })
}

/// A spawn path as a scalar.
pub fn thread(path: &[u32]) -> String {
    let path: Vec<_> = path.iter().map(u32::to_string).collect();
    // Quoted, because other tools would read a float.
    if path.is_empty() { "main".to_owned() } else { format!("\"{}\"", path.join(".")) }
}

/// `text` as it is if every YAML reader takes that for a string, and otherwise in quotes.
pub fn scalar(text: &str) -> String {
    const KEYWORDS: [&str; 7] = ["null", "true", "false", "yes", "no", "on", "off"];
    let plain = text.starts_with(|first: char| first.is_alphabetic() || first == '/')
        && text.chars().all(|character| character.is_alphanumeric() || "/._-:".contains(character))
        && !text.ends_with(':')
        && !KEYWORDS.iter().any(|keyword| text.eq_ignore_ascii_case(keyword));
    if plain {
        return text.to_owned();
    }
    let escape = |character| match character {
        '"' | '\\' => format!("\\{character}"),
        _ if needs_escape(character) => format!("\\u{:04x}", u32::from(character)),
        _ => character.to_string(),
    };
    format!("\"{}\"", text.chars().map(escape).collect::<String>())
}

/// Whether a reader would refuse `character`, or take it for the end of a line.
fn needs_escape(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffd}'..='\u{ffff}')
}
