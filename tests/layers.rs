//! Cargo keeps the crates in layers. This does the same for the modules inside each.
//!
//! Among the modules of one parent, no circle of imports is allowed. A module counts with all that
//! is inside it, and a name that another module only passes on counts as its origin's. Modules may
//! use their parent's own items, such as the trait that they implement.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use syn::visit::{self, Visit};
use syn::{ItemMod, ItemUse, UseTree};

/// The names that lead from a crate's root to a module or an item.
type Segments = Vec<String>;

#[derive(Default)]
struct Crate {
    modules: BTreeSet<Segments>,
    /// What each imported name stands for, by the path that it has where it is imported.
    imports: BTreeMap<Segments, Segments>,
    /// Each path that a module names, after that module.
    mentions: Vec<(Segments, Segments)>,
    /// The module that is being read.
    here: Segments,
}

impl Crate {
    fn read(&mut self, path: &Path) {
        let name = path.file_stem().unwrap().to_str().unwrap();
        let is_module = !["src", "lib", "main", "mod"].contains(&name);
        if name == "tests" {
            return;
        }
        self.here.extend(is_module.then(|| name.to_owned()));
        if path.is_dir() {
            fs::read_dir(path).unwrap().for_each(|entry| self.read(&entry.unwrap().path()));
        } else if path.extension() == Some("rs".as_ref()) {
            self.add(&fs::read_to_string(path).unwrap());
        }
        self.here.pop_if(|_| is_module);
    }

    fn add(&mut self, source: &str) {
        self.modules.insert(self.here.clone());
        self.visit_file(&syn::parse_file(source).unwrap());
    }

    /// Notes that the current module names `path`, and gives that path from the root.
    fn mention(&mut self, path: impl IntoIterator<Item = String>) -> Segments {
        let mut absolute = self.here.clone();
        for segment in path {
            match segment.as_str() {
                "crate" => absolute.clear(),
                "super" => drop(absolute.pop()),
                "self" => {}
                _ => absolute.push(segment),
            }
        }
        self.mentions.push((self.here.clone(), absolute.clone()));
        absolute
    }

    fn import(&mut self, before: &[String], tree: &UseTree) {
        let with = |name: &syn::Ident| [before, &[name.to_string()]].concat();
        let (path, alias) = match tree {
            UseTree::Path(path) => return self.import(&with(&path.ident), &path.tree),
            UseTree::Group(group) => {
                return group.items.iter().for_each(|it| self.import(before, it));
            }
            UseTree::Glob(_) => (before.to_vec(), None),
            UseTree::Name(name) => (with(&name.ident), None),
            UseTree::Rename(rename) => (with(&rename.ident), Some(rename.rename.to_string())),
        };
        let origin = self.mention(path);
        let name = alias.or(origin.last().cloned());
        self.imports.insert(self.here.iter().cloned().chain(name).collect(), origin);
    }

    /// The module that defines `path`.
    fn home(&self, path: &[String]) -> Segments {
        let mut path = path.to_vec();
        // Two modules may import a name from each other, or one from a crate of the same name.
        for _ in 0..8 {
            let depth = (1..=path.len()).take_while(|&n| self.modules.contains(&path[..n])).count();
            match path.get(..=depth).and_then(|name| self.imports.get(name)) {
                Some(origin) => path = [origin, &path[depth + 1..]].concat(),
                None => return path[..depth].to_vec(),
            }
        }
        Segments::new()
    }

    /// Each import between siblings that is part of a circle.
    fn circles(&self) -> Vec<String> {
        let mut edges = BTreeMap::new();
        for (user, path) in &self.mentions {
            let home = self.home(path);
            if let Some(depth) = user.iter().zip(&home).position(|(a, b)| a != b) {
                let edge = [user, &home].map(|module| module[..=depth].join("::"));
                edges.entry(edge).or_insert(format!(
                    "{} uses {}",
                    user.join("::"),
                    path.join("::")
                ));
            }
        }
        let is_on_circle = |[from, to]: &[String; 2]| {
            let (mut reached, mut open) = (BTreeSet::new(), vec![to]);
            while let Some(module) = open.pop() {
                let next = edges.keys().filter(|[user, _]| user == module).map(|[_, used]| used);
                open.extend(next.filter(|&used| reached.insert(used)));
            }
            reached.contains(from)
        };
        edges.iter().filter(|(edge, _)| is_on_circle(edge)).map(|(_, why)| why.clone()).collect()
    }
}

impl Visit<'_> for Crate {
    fn visit_item_use(&mut self, item: &ItemUse) {
        self.import(&[], &item.tree);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        if path.segments.len() > 1 {
            self.mention(path.segments.iter().map(|segment| segment.ident.to_string()));
        }
        visit::visit_path(self, path);
    }

    fn visit_item_mod(&mut self, module: &ItemMod) {
        if module.ident != "tests" {
            self.here.push(module.ident.to_string());
            self.modules.insert(self.here.clone());
            visit::visit_item_mod(self, module);
            self.here.pop();
        }
    }

    /// `pub(super)` has a path too, but uses nothing.
    fn visit_visibility(&mut self, _: &syn::Visibility) {}
}

#[test]
fn no_modules_import_each_other_in_a_circle() {
    let harness = fs::read_dir("harness").unwrap().map(|entry| entry.unwrap().path());
    let mut circles = Vec::new();
    for source in harness.chain([PathBuf::new()]).map(|package| package.join("src")) {
        let mut modules = Crate::default();
        modules.read(&source);
        circles.extend(modules.circles().iter().map(|why| format!("{}: {why}", source.display())));
    }
    assert!(circles.is_empty(), "{}", circles.join("\n"));
}

#[test]
fn a_circle_is_seen_through_a_re_export() {
    let mut modules = Crate::default();
    modules.add(
        "mod a { mod inner { use crate::B; } }
         mod b { pub struct B(super::a::A); }
         mod c { use crate::a::A; }
         pub use self::b::B;",
    );
    assert_eq!(modules.circles(), ["a::inner uses B", "b uses a::A"]);
}
