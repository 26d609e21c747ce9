//! Counting doctests, so that a report can say what it leaves out.
//!
//! Only rustdoc knows the exact number, and asking it takes an uninstrumented build. This reads the
//! fenced blocks in doc comments and in included files. It knows nothing of `cfg` or macros.

use std::fs;
use std::path::Path;

use cargo_metadata::Package;

/// The words after a fence that leave a block a test that is run. Editions do too.
const RUNNABLE: [&str; 4] = ["rust", "should_panic", "test_harness", "standalone_crate"];

/// About how many doctests of `package` `cargo test` would run.
pub fn count(package: &Package) -> u64 {
    let libraries = package.targets.iter().filter(|target| target.doctest);
    libraries.filter_map(|library| library.src_path.parent()).map(|f| in_folder(f.as_ref())).sum()
}

fn in_folder(folder: &Path) -> u64 {
    let in_entry = |entry: fs::DirEntry| {
        let path = entry.path();
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            let is_foreign = ["Cargo.toml", "CACHEDIR.TAG"].iter().any(|f| path.join(f).exists());
            if is_foreign || path.ends_with("src/bin") { 0 } else { in_folder(&path) }
        } else if path.extension().is_some_and(|ext| ext == "rs") && !path.ends_with("main.rs") {
            in_source(&read(&path), |included| read(&folder.join(included)))
        } else {
            0
        }
    };
    fs::read_dir(folder).into_iter().flatten().flatten().map(in_entry).sum()
}

/// What cannot be read has no doctests.
fn read(path: &Path) -> String {
    let text = fs::read_to_string(path).unwrap_or_default();
    text.trim_start_matches('\u{feff}').into()
}

fn in_source(source: &str, include: impl Fn(&str) -> String) -> u64 {
    let lines = || source.lines().map(str::trim_start);
    let comments = lines().filter_map(|line| line.strip_prefix("///").or(line.strip_prefix("//!")));
    let attributes = lines().filter(|line| line.starts_with('#'));
    let included = attributes.filter_map(|line| {
        let (before, after) = line.split_once("include_str!(\"")?;
        after.split('"').next().filter(|_| before.trim_end_matches([' ', '=']).ends_with("doc"))
    });
    let in_files: u64 = included.map(|file| in_markdown(include(file).lines())).sum();
    in_markdown(comments) + in_markdown(block_comments(lines())) + in_files
}

/// The lines within `/** */` and `/*! */`, without their margin of stars.
fn block_comments<'a>(lines: impl Iterator<Item = &'a str>) -> impl Iterator<Item = &'a str> {
    let mut is_inside = false;
    lines.filter_map(move |line| {
        let opened = line.strip_prefix("/**").or(line.strip_prefix("/*!"));
        let text = opened.or(is_inside.then_some(line))?;
        is_inside = !line.contains("*/");
        Some(text.split("*/").next()?.trim_start_matches('*'))
    })
}

fn in_markdown<'a>(lines: impl Iterator<Item = &'a str>) -> u64 {
    let (mut count, mut open) = (0, None);
    for line in lines.map(str::trim) {
        let Some(mark) = line.chars().next().filter(|mark| "`~".contains(*mark)) else { continue };
        let (fence, words) = line.split_at(line.len() - line.trim_start_matches(mark).len());
        match open {
            Some(opening) if fence.starts_with(opening) && words.is_empty() => open = None,
            None if fence.len() >= 3 && !words.contains('`') => {
                open = Some(fence);
                let mut words = words.split([',', ' ', '\t']).filter(|word| !word.is_empty());
                count +=
                    u64::from(words.all(|w| RUNNABLE.contains(&w) || w.starts_with("edition")));
            }
            _ => {}
        }
    }
    count
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_blocks_that_would_run_are_counted() {
        for (opening, runs) in [
            ("```", 1),
            ("```rust, should_panic", 1),
            ("```edition2021", 1),
            ("```text", 0),
            ("```rust,no_run", 0),
            ("```ignore", 0),
            ("```compile_fail", 0),
        ] {
            let source =
                format!("/// {opening}\r\n/// f();\r\n/// ```\r\nfn f() {{}}\r\n// ```\r\n");
            assert_eq!(in_source(&source, |_| unreachable!()), runs, "{opening}");
        }
    }

    #[test]
    fn included_files_count_and_nested_fences_do_not() {
        let readme = |name: &str| {
            assert_eq!(name, "../README.md");
            "````text\n```\n```\n````\n~~~\nf();\n~~~\n```inline```\n".into()
        };
        assert_eq!(in_source("#![doc = include_str!(\"../README.md\")]", readme), 1);
        assert_eq!(in_source("#![doc=include_str!(\"../README.md\")]", readme), 1);
    }

    #[test]
    fn block_comments_count() {
        let source =
            "/*! ```\nf();\n``` */\n/* ```\n``` */\n/**\n * ```\n * f();\n * ```\n */\n/**/\n```";
        assert_eq!(in_source(source, |_| unreachable!()), 2);
    }
}
