//! A file of Rust source, in which places are found by their tokens and changed without moving a line.
//!
//! A *pattern* is Rust text, compared token by token. A whole group in brackets is one token, and
//! `(~)` fits any in parentheses. On its own, `~` fits as few tokens as will do, within one statement.

use std::fs;
use std::ops::Range;
use std::path::Path;

use proc_macro2::{Delimiter, TokenStream, TokenTree};

/// A file, and the changes that are to be made to it.
pub struct Source {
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
    /// None if the file is missing, or is not made of Rust's tokens.
    pub fn read(path: &Path) -> Option<Self> {
        Self::parse(fs::read_to_string(path).ok()?)
    }

    pub fn parse(text: String) -> Option<Self> {
        Some(Self { tokens: tokenise(text.parse().ok()?), text, changes: Vec::new() })
    }

    /// All of the file, as it was before any change.
    pub fn whole(&self) -> Scope<'_> {
        Scope { text: &self.text, bytes: 0..self.text.len(), tokens: &self.tokens }
    }

    /// Puts `code`, on one line, in place of these `bytes`. A `$0` in it stands for them.
    pub fn replace(&mut self, bytes: Range<usize>, code: &str) {
        let code = code.split_whitespace().collect::<Vec<_>>().join(" ");
        if let Some((before, after)) = code.split_once("$0") {
            // Old code that is kept stays in the file, so that other changes can go inside it.
            self.changes.push((bytes.start..bytes.start, before.into()));
            self.changes.push((bytes.end..bytes.end, after.into()));
        } else {
            let line_ends = "\n".repeat(self.text[bytes.clone()].matches('\n').count());
            self.changes.push((bytes, code + &line_ends));
        }
    }

    /// The text, with all changes made.
    pub fn finish(mut self) -> String {
        // The sort is stable, so what goes in at one place stays in the order in which it came.
        self.changes.sort_by_key(|(bytes, _)| (bytes.start, bytes.end));
        for (bytes, code) in self.changes.into_iter().rev() {
            self.text.replace_range(bytes, &code);
        }
        self.text
    }
}

/// A whole file, or what lies between two braces in it.
pub struct Scope<'a> {
    /// The text of the whole file.
    text: &'a str,
    pub bytes: Range<usize>,
    tokens: &'a [Token],
}

impl<'a> Scope<'a> {
    /// The bytes of each match of `pattern`, at any depth.
    pub fn matches(&self, pattern: &str) -> Vec<Range<usize>> {
        self.find(pattern).into_iter().map(|(bytes, _)| bytes).collect()
    }

    /// The body of each item, at any depth, whose head has a match of `pattern`.
    pub fn bodies(&self, pattern: &str) -> Vec<Self> {
        let inside = |token: &'a Token| match &token.group {
            Some((Delimiter::Brace, tokens)) => {
                Some(Self { bytes: token.bytes.start + 1..token.bytes.end - 1, tokens, ..*self })
            }
            _ => None,
        };
        let body = |(_, rest): (_, &'a [Token])| {
            rest.iter().take_while(|token| self.text_of(token) != ";").find_map(inside)
        };
        self.find(pattern).into_iter().filter_map(body).collect()
    }

    /// The bytes of each match of `pattern`, with the tokens that follow it.
    fn find(&self, pattern: &str) -> Vec<(Range<usize>, &'a [Token])> {
        let words = tokenise(pattern.parse().expect("a rule's pattern is made of tokens"));
        let words: Vec<_> = words.into_iter().map(|word| &pattern[word.bytes]).collect();
        let (mut found, mut groups) = (Vec::new(), vec![self.tokens]);
        while let Some(tokens) = groups.pop() {
            for (index, first) in tokens.iter().enumerate() {
                if let Some(rest) = self.strip(&tokens[index..], &words) {
                    let last = &tokens[tokens.len() - rest.len() - 1];
                    found.push((first.bytes.start..last.bytes.end, rest));
                }
                groups.extend(first.group.iter().map(|(_, inner)| &inner[..]));
            }
        }
        found
    }

    /// What is left of `tokens` after a match of `words` at their start.
    fn strip(&self, tokens: &'a [Token], words: &[&str]) -> Option<&'a [Token]> {
        let Some((&word, later)) = words.split_first() else { return Some(tokens) };
        let (token, rest) = tokens.split_first()?;
        let text = self.text_of(token);
        let fits = match word {
            "~" => {
                let skip = || (text != ";").then(|| self.strip(rest, words))?;
                return self.strip(tokens, later).or_else(skip);
            }
            "(~)" => matches!(token.group, Some((Delimiter::Parenthesis, _))),
            _ => visible(text).eq(visible(word)),
        };
        fits.then(|| self.strip(rest, later))?
    }

    fn text_of(&self, token: &Token) -> &'a str {
        &self.text[token.bytes.clone()]
    }
}

fn visible(text: &str) -> impl Iterator<Item = char> {
    text.chars().filter(|character| !character.is_whitespace())
}
