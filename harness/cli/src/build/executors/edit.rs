//! Edits of Rust source that find their places by tokens, and so hold across releases.
//!
//! A *pattern* is Rust text, compared token by token. A whole group in brackets is one token, and
//! `(~)` fits any in parentheses. On its own, `~` fits as few tokens as will do, within one statement.

use std::collections::BTreeMap;
use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};

use proc_macro2::{Delimiter, TokenStream, TokenTree};

use crate::symbols::HOOKS_FILE;

/// The edits for the library of one package.
#[derive(Hash)]
pub struct Crate {
    pub package: &'static str,
    /// In groups, by topic.
    pub rules: &'static [&'static [Rule]],
}

/// One thing that the runtime must hear of, in each way in which releases have written it.
#[derive(Hash)]
pub struct Rule {
    pub edits: &'static [Edit],
    /// Whether the crate is left as it is if none of the edits finds a place.
    pub is_needed: bool,
}

/// A change to every function of a kind.
#[derive(Hash)]
pub struct Edit {
    /// The files to look in, from the folder of the crate's root. Those that a release lacks are skipped.
    pub files: &'static [&'static str],
    /// A pattern that the file must have somewhere, which tells releases apart. It may be empty.
    pub condition: &'static str,
    /// A pattern for the start of the function's signature; empty for the whole file. Before it may
    /// come one for the head of its `impl`, and a `/`.
    pub function: &'static str,
    pub at: Place,
    /// The code to add, in which `rf::` is the module of hooks. In a replacement `$0` is the old code.
    pub code: &'static str,
}

/// Where in a function code goes.
#[derive(Hash)]
pub enum Place {
    /// Before its first statement.
    Start,
    /// In place of each match of a pattern.
    Match(&'static str),
}

/// The new text of each file that `known` changes, in the crate whose root is `root`. None if a rule
/// that is needed finds no place.
pub fn apply(known: &Crate, root: &Path, hooks: &str) -> Option<BTreeMap<PathBuf, String>> {
    let folder = root.parent()?;
    let mut sources = BTreeMap::from([(root.to_owned(), Source::read(root))]);
    for rule in known.rules.iter().copied().flatten() {
        let mut is_placed = false;
        for edit in rule.edits {
            for path in edit.files.iter().map(|file| folder.join(file)) {
                let source = sources.entry(path).or_insert_with_key(|path| Source::read(path));
                is_placed |= source.as_mut().is_some_and(|source| source.edit(edit));
            }
        }
        (is_placed || !rule.is_needed).then_some(())?;
    }
    let finish = |(path, source): (PathBuf, Option<Source>)| Some((path, source?.finish()));
    let mut files: BTreeMap<_, _> = sources.into_iter().filter_map(finish).collect();
    // Cargo rebuilds a crate when a file that it includes changes, and must go on watching the originals.
    let originals = files.keys().map(|path| format!("const _: &[u8] = include_bytes!({path:?});"));
    let originals: String = originals.collect();
    let module =
        format!("\n#[doc(hidden)] #[path = {HOOKS_FILE:?}] pub mod __racefuzz; {originals}");
    files.get_mut(root)?.push_str(&module);
    files.insert(folder.join(HOOKS_FILE), hooks.to_owned());
    Some(files)
}

/// A file, and what is to be inserted into it.
struct Source {
    text: String,
    tokens: Vec<Token>,
    /// Each with the range of bytes that it replaces.
    changes: Vec<(Range<usize>, String)>,
}

struct Token {
    bytes: Range<usize>,
    /// The brackets of a group, and the tokens inside them.
    group: Option<(Delimiter, Vec<Token>)>,
}

fn tokenise(stream: TokenStream) -> Vec<Token> {
    let token = |tree: TokenTree| Token {
        bytes: tree.span().byte_range(),
        group: match tree {
            TokenTree::Group(group) => Some((group.delimiter(), tokenise(group.stream()))),
            _ => None,
        },
    };
    stream.into_iter().map(token).collect()
}

impl Source {
    fn read(path: &Path) -> Option<Self> {
        Self::parse(fs::read_to_string(path).ok()?)
    }

    fn parse(text: String) -> Option<Self> {
        Some(Self { tokens: tokenise(text.parse().ok()?), text, changes: Vec::new() })
    }

    /// Makes `edit` wherever it fits. False if that is nowhere.
    fn edit(&mut self, edit: &Edit) -> bool {
        let code = edit.code.replace("rf::", "crate::__racefuzz::");
        let code = code.split_whitespace().collect::<Vec<_>>().join(" ");
        if !edit.condition.is_empty() && self.find(&self.tokens, edit.condition).is_empty() {
            return false;
        }
        let mut bodies = vec![(0..self.text.len(), &self.tokens[..])];
        for head in edit.function.split_terminator('/') {
            bodies = bodies.iter().flat_map(|(_, tokens)| self.bodies(tokens, head)).collect();
        }
        let mut changes = Vec::new();
        for (inside, tokens) in bodies {
            let places = match edit.at {
                Place::Start => Vec::from([inside.start; 1].map(|start| start..start)),
                Place::Match(pattern) => {
                    self.find(tokens, pattern).into_iter().map(|(found, _)| found).collect()
                }
            };
            for place in places {
                // Old code that is kept stays in the file, so that other edits can go inside it.
                let lines = "\n".repeat(self.text[place.clone()].matches('\n').count());
                changes.extend(match code.split_once("$0") {
                    Some((before, after)) => {
                        vec![
                            (place.start..place.start, before.into()),
                            (place.end..place.end, after.into()),
                        ]
                    }
                    None => vec![(place, format!("{code}{lines}"))],
                });
            }
        }
        let is_placed = !changes.is_empty();
        self.changes.extend(changes);
        is_placed
    }

    /// The bytes and tokens inside the braces of each item among `tokens` that begins with `pattern`.
    fn bodies<'a>(&self, tokens: &'a [Token], pattern: &str) -> Vec<(Range<usize>, &'a [Token])> {
        let signatures = self.find(tokens, pattern).into_iter();
        let bodies = signatures.filter_map(|(_, rest)| {
            rest.iter().take_while(|token| self.text_of(token) != ";").find_map(
                |token| match &token.group {
                    Some((Delimiter::Brace, inner)) => {
                        Some((token.bytes.start + 1..token.bytes.end - 1, &inner[..]))
                    }
                    _ => None,
                },
            )
        });
        bodies.collect()
    }

    /// The bytes of each match of `pattern` in `tokens`, at any depth, with the tokens that follow it.
    fn find<'a>(&self, tokens: &'a [Token], pattern: &str) -> Vec<(Range<usize>, &'a [Token])> {
        let pattern = Self::parse(pattern.into()).expect("a rule's pattern is made of tokens");
        let words: Vec<_> = pattern.tokens.iter().map(|token| pattern.text_of(token)).collect();
        let (mut found, mut groups) = (Vec::new(), vec![tokens]);
        while let Some(tokens) = groups.pop() {
            for (index, token) in tokens.iter().enumerate() {
                if let Some(rest) = self.strip(&tokens[index..], &words) {
                    found.push((
                        token.bytes.start..tokens[tokens.len() - rest.len() - 1].bytes.end,
                        rest,
                    ));
                }
                groups.extend(token.group.iter().map(|(_, inner)| &inner[..]));
            }
        }
        found
    }

    /// What is left of `tokens` after a match of `words` at their start.
    fn strip<'a>(&self, tokens: &'a [Token], words: &[&str]) -> Option<&'a [Token]> {
        let Some((&word, later)) = words.split_first() else { return Some(tokens) };
        let (token, rest) = tokens.split_first()?;
        let text = self.text_of(token);
        let visible = |text: &'_ str| text.split_whitespace().collect::<String>();
        let fits = match word {
            "~" => {
                let skip = || (text != ";").then(|| self.strip(rest, words))?;
                return self.strip(tokens, later).or_else(skip);
            }
            "(~)" => matches!(token.group, Some((Delimiter::Parenthesis, _))),
            _ => {
                text == word
                    || word.starts_with('(')
                        && text.starts_with('(')
                        && visible(text) == visible(word)
            }
        };
        fits.then(|| self.strip(rest, later))?
    }

    fn text_of(&self, token: &Token) -> &str {
        &self.text[token.bytes.clone()]
    }

    fn finish(mut self) -> String {
        // The sort is stable, so what goes in at one place stays in the order of its rules.
        self.changes.sort_by_key(|(place, _)| (place.start, place.end));
        for (place, code) in self.changes.iter().rev() {
            self.text.replace_range(place.clone(), code);
        }
        self.text
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn edited(text: &str, function: &'static str, at: Place, code: &'static str) -> Option<String> {
        let mut source = Source::parse(text.into())?;
        source
            .edit(&Edit { files: &[], condition: "", function, at, code })
            .then(|| source.finish())
    }

    #[test]
    fn a_function_is_found_inside_a_macro_but_not_in_a_comment_or_a_declaration() {
        let text = "// fn poll(self) {}\n/// fn poll(self) {}\ntrait T { fn poll(self); }\nm! { fn poll(self) -> u8 { 1 } }";
        let expected = text.replace("u8 {", "u8 {crate::__racefuzz::f();");
        assert_eq!(edited(text, "fn poll(self)", Place::Start, "rf::f();"), Some(expected));
        assert_eq!(edited(text, "fn poll(&self)", Place::Start, "rf::f();"), None);
    }

    #[test]
    fn every_line_stays_where_it_was() {
        let text = "\u{feff}fn größe() {\r\n let a = b(\r\n1);\r\n let c = 2; }";
        let edit = |code| edited(text, "fn größe", Place::Match("let a ~;"), code).unwrap();
        assert_eq!(edit("x;\n y;"), "\u{feff}fn größe() {\r\n x; y;\n\r\n let c = 2; }");
        assert_eq!(edit("{ $0 }"), text.replace("let a", "{ let a").replace("1);", "1); }"));
    }

    #[test]
    fn a_gap_does_not_reach_past_its_statement() {
        assert_eq!(
            edited("fn f() { let a = 1; g(); }", "fn f", Place::Match("let ~ g"), "x"),
            None
        );
    }
}
