//! From an expression in one frame to a spelling that holds outside it.
//!
//! A guard or a reference is replaced by what it was taken from, and a parameter by the caller's
//! argument. `self.balance` becomes `Account.balance`.

use std::cell::RefCell;
use std::path::PathBuf;
use std::sync::Arc;

use racefuzz_core::symbols::Frame;
use racefuzz_report::read_source;
use rustc_hash::FxHashMap;

use super::name::{Aspect, Rank, Spelling};
use super::source::{Binding, Call, Parameter, Place, Tokens};

/// The source files that have been asked for.
#[derive(Default)]
pub struct Files(RefCell<FxHashMap<PathBuf, Option<Arc<Tokens>>>>);

/// A frame outside `std`, with its source and its callers.
#[derive(Clone, Copy)]
pub struct Scope<'a> {
    files: &'a Files,
    frame: &'a Frame,
    /// Those that are known, innermost first. There may be gaps between them.
    callers: &'a [Frame],
}

impl<'a> Scope<'a> {
    /// The scope of the first of `frames`.
    pub fn new(files: &'a Files, frames: &'a [Frame]) -> Option<Self> {
        frames.split_first().map(|(frame, callers)| Self { files, frame, callers })
    }

    pub fn frame(self) -> &'a Frame {
        self.frame
    }

    pub fn caller(self) -> Option<Self> {
        Self::new(self.files, self.callers)
    }

    /// The frame's file, and the token that the frame stands at.
    pub fn position(self) -> Option<(Arc<Tokens>, usize)> {
        let read = |path: &PathBuf| Some(Arc::new(Tokens::new(&read_source(path)?)));
        let mut files = self.files.0.borrow_mut();
        let tokens = files.entry(self.frame.path.clone()?).or_insert_with_key(read).clone()?;
        let at = tokens.at(self.frame.line, self.frame.column)?;
        Some((tokens, at))
    }

    /// The subject of the call that the frame stands at, if that call has an `aspect`.
    pub fn subject(self, aspect: impl FnOnce(&Call<'_>) -> Option<Aspect>) -> Option<Spelling> {
        let (tokens, at) = self.position()?;
        let call = Call::at(&tokens, at)?;
        let (aspect, place) = (aspect(&call)?, call.subject()?);
        // What is passed by value, as to `drop`, has its parts itself.
        let is_moved = aspect != Aspect::Whole && !call.is_method;
        let place = if is_moved { Place { derefs: 0, ..place } } else { place };
        Some(Spelling { aspect, ..self.resolve(&tokens, place) })
    }

    /// What the raw pointer points to that is the first operand of the frame's call, if that call `fits`.
    pub fn pointee(self, fits: impl FnOnce(&Call<'_>) -> bool) -> Option<Spelling> {
        let (tokens, at) = self.position()?;
        let place = Call::at(&tokens, at).filter(fits)?.pointee()?;
        Some(self.resolve(&tokens, place))
    }

    /// The spelling of `place`, which is among the `tokens` of this frame's file.
    pub fn resolve(self, tokens: &Tokens, place: Place) -> Spelling {
        let root = tokens.text(place.root);
        let rank = match Binding::of(tokens, place.root) {
            _ if place.is_call() => Rank::Variable,
            Binding::Alias(alias) => return self.resolve(tokens, alias.substitute_in(&place)),
            Binding::Parameter(parameter) => return self.of_parameter(&parameter, root, &place),
            Binding::Made => Rank::Declaration,
            Binding::Outside if !root.contains(char::is_lowercase) => Rank::Static,
            Binding::Outside | Binding::Other => Rank::Variable,
        };
        self.spell(root, &place, rank)
    }

    /// The spelling of a `place` whose `root` is `parameter`.
    fn of_parameter(self, parameter: &Parameter<'_>, root: &str, place: &Place) -> Spelling {
        // The caller knows a tuple struct or a wrapper by a better name than `Counter.0`.
        let mut field = place.path.split_inclusive(['.', '[', '(']).skip(1);
        let is_field = place.path.starts_with('.')
            && field
                .next()
                .is_some_and(|it| it.starts_with(char::is_alphabetic) && !it.ends_with('('));
        match parameter.type_name {
            Some(type_name) if is_field => {
                let whole = Place { path: String::new(), derefs: 0, is_projected: true, ..*place };
                let owner = self.argument(parameter, &whole).map(|owner| owner.text);
                let owner = owner.filter(|owner| owner != type_name);
                Spelling { owner, ..self.spell(type_name, place, Rank::Field) }
            }
            type_name => self.argument(parameter, place).unwrap_or_else(|| {
                let root = type_name.filter(|_| root == "self").unwrap_or(root);
                self.spell(root, place, Rank::Variable)
            }),
        }
    }

    /// `place` as the caller would spell it, with its argument for `parameter`.
    fn argument(self, parameter: &Parameter<'_>, place: &Place) -> Option<Spelling> {
        // A closure may use the parameter too, and then the next frame is some other call.
        let is_own = self.frame.function.rsplit("::").next() == Some(parameter.function);
        let caller = self.caller().filter(|_| is_own)?;
        let (tokens, at) = caller.position()?;
        let call = Call::at(&tokens, at)
            .filter(|call| call.name == parameter.function && call.arity() == parameter.arity)?;
        let argument = call.operand(parameter.position?).filter(|it| !it.is_call())?;
        Some(caller.resolve(&tokens, argument.substitute_in(place)))
    }

    fn spell(self, root: &str, place: &Place, rank: Rank) -> Spelling {
        let stars = "*".repeat(place.derefs.try_into().unwrap_or(0));
        let text = format!("{stars}{root}{}", place.path);
        Spelling { text, aspect: Aspect::Whole, rank, origin: self.frame.origin, owner: None }
    }
}
