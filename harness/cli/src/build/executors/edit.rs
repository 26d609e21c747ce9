//! Edits of a crate's source that find their places by [patterns](super::source), and so hold across
//! releases.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::source::Source;
use crate::symbols::HOOKS_FILE;

/// The name of the module of hooks in a woven crate.
const MODULE: &str = "__racefuzz";

/// The edits for the library of one package.
#[derive(Hash)]
pub struct Crate {
    pub package: &'static str,
    /// In groups, by topic.
    pub rules: &'static [&'static [Rule]],
    /// A dependency without whose hooks this crate must be left as it is. Tasks that the runtime does not
    /// hear of would run as part of this crate's trusted code, and nobody would be told.
    pub base: Option<&'static str>,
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
    /// In place of all its statements.
    Body,
    /// In place of each match of a pattern.
    Match(&'static str),
}

impl Crate {
    /// The text of each file that is changed or added, in the release whose root is `root`. None if a
    /// rule that is needed finds no place.
    pub fn woven_files(&self, root: &Path, hooks: &str) -> Option<BTreeMap<PathBuf, String>> {
        let folder = root.parent()?;
        let mut sources = BTreeMap::from([(root.to_owned(), Source::read(root))]);
        for rule in self.rules.iter().copied().flatten() {
            let mut is_placed = false;
            for edit in rule.edits {
                for path in edit.files.iter().map(|file| folder.join(file)) {
                    let source = sources.entry(path).or_insert_with_key(|path| Source::read(path));
                    is_placed |= source.as_mut().is_some_and(|source| edit.apply(source));
                }
            }
            if rule.is_needed && !is_placed {
                return None;
            }
        }
        let finish = |(path, source): (PathBuf, Option<Source>)| Some((path, source?.finish()));
        let mut files: BTreeMap<_, _> = sources.into_iter().filter_map(finish).collect();
        let items = self.added_items(files.keys());
        files.get_mut(root)?.push_str(&items);
        files.insert(folder.join(HOOKS_FILE), hooks.to_owned());
        Some(files)
    }

    /// What goes at the end of the crate's root, when the files at `originals` are replaced.
    fn added_items<'a>(&self, originals: impl Iterator<Item = &'a PathBuf>) -> String {
        let mut items = format!("\n#[doc(hidden)] #[path = {HOOKS_FILE:?}] pub mod {MODULE};");
        // This does not compile unless the base is woven.
        items.extend(self.base.map(|base| format!("use {base}::{MODULE} as _;")));
        // Cargo rebuilds a crate when a file that it includes changes, and must go on watching these.
        items.extend(originals.map(|path| format!("const _: &[u8] = include_bytes!({path:?});")));
        items
    }
}

impl Edit {
    /// Makes the edit wherever it fits in `source`. False if that is nowhere.
    fn apply(&self, source: &mut Source) -> bool {
        if !self.condition.is_empty() && source.whole().matches(self.condition).is_empty() {
            return false;
        }
        let mut bodies = vec![source.whole()];
        for head in self.function.split_terminator('/') {
            bodies = bodies.iter().flat_map(|outer| outer.bodies(head)).collect();
        }
        let mut places = Vec::new();
        for body in bodies {
            match self.at {
                Place::Start => places.push(body.bytes.start..body.bytes.start),
                Place::Body => places.push(body.bytes),
                Place::Match(pattern) => places.extend(body.matches(pattern)),
            }
        }
        let code = self.code.replace("rf::", &format!("crate::{MODULE}::"));
        places.iter().for_each(|place| source.replace(place.clone(), &code));
        !places.is_empty()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn edited(text: &str, function: &'static str, at: Place, code: &'static str) -> Option<String> {
        let mut source = Source::parse(text.into())?;
        let edit = Edit { files: &[], condition: "", function, at, code };
        edit.apply(&mut source).then(|| source.finish())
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
    fn a_body_is_wrapped_only_in_the_impl_that_is_named() {
        let text = "impl T for A { fn f() { 1 } } impl T for AB { fn f() { 2 } }";
        let expected = text.replace("{ 1 }", "{g( 1 )}");
        assert_eq!(edited(text, "for A / fn f", Place::Body, "g($0)"), Some(expected));
    }

    #[test]
    fn a_gap_does_not_reach_past_its_statement() {
        assert_eq!(
            edited("fn f() { let a = 1; g(); }", "fn f", Place::Match("let ~ g"), "x"),
            None
        );
    }
}
