//! The spellings that one build's statements give to their objects.

use std::cell::RefCell;
use std::sync::Arc;

use racefuzz_core::engine::{Op, OpKind};
use racefuzz_core::symbols::{Frame, Origin, Role, Statement, Symbols};
use rustc_hash::FxHashMap;

use super::name::{Aspect, Rank, Spelling};
use super::resolve::{Files, Scope};
use super::source::Call;
use super::spelling;
use crate::describe::frames::frames_of;

/// What each kind of operation at each statement works on.
type Spellings = FxHashMap<(Statement, OpKind), Option<Arc<Spelling>>>;

/// Where `std` keeps the primitives that consist of several words, and what to call each.
const PRIMITIVES: [(&str, &str); 3] =
    [("/sync/mpmc/", "a channel"), ("/sync/mpsc", "a channel"), ("/sync/barrier", "a barrier")];

/// A call of one of `std`'s primitives, which says more than the words that it reads and writes.
pub struct PrimitiveCall {
    /// What its thread does: "calls `send` on `jobs`".
    pub phrase: String,
    /// Whether it mostly just changes a reference count.
    pub is_routine: bool,
}

/// Spells objects. Debug info and source files are slow to search, so answers are kept.
pub struct Speller<'a> {
    symbols: &'a dyn Symbols,
    files: Files,
    known: RefCell<Spellings>,
}

impl<'a> Speller<'a> {
    pub fn new(symbols: &'a dyn Symbols) -> Self {
        Self { symbols, files: Files::default(), known: RefCell::default() }
    }

    /// The object of `op`, as its statement has it.
    pub(super) fn object(&self, op: &Op) -> Option<Arc<Spelling>> {
        let mut known = self.known.borrow_mut();
        known
            .entry((op.statement, op.kind))
            .or_insert_with(|| self.look_up(op).map(Arc::new))
            .clone()
    }

    /// The heap block that `statement` allocates, by its type and its line: `Box<Node>@stack.rs:12`.
    /// Where debug info has no type, a `known_type` or else the function that is called stands in.
    pub fn allocation(&self, statement: Statement, known_type: Option<&str>) -> Option<String> {
        let frames = frames_of(statement, self.symbols);
        let scope = Scope::new(&self.files, split(&frames).1)?;
        let kind = self.heap_type(statement).or(known_type.map(String::from)).or_else(|| {
            let (tokens, at) = scope.position()?;
            let function = Call::at(&tokens, at)?.name;
            // `Arc::new` makes an `Arc`, and `malloc` is all that there is to say of its blocks.
            let is_constructor = function == "new" && tokens.text(at) != function;
            let owner = || {
                (at..tokens.last_segment(at))
                    .find(|&it| tokens.after_segment(it) + 1 == tokens.last_segment(at))
            };
            Some(if is_constructor { tokens.text(owner()?) } else { function }.to_owned())
        })?;
        let Frame { file, line, .. } = scope.frame();
        Some(format!("{kind}@{}:{line}", file.rsplit('/').next().unwrap_or(file)))
    }

    /// The call that `statement` is a part of, if it is inside one of `std`'s channels or barriers.
    pub fn primitive_call(&self, statement: Statement) -> Option<PrimitiveCall> {
        let frames = frames_of(statement, self.symbols);
        let (in_std, outer) = split(&frames);
        let (outermost, noun) = in_std.iter().enumerate().rev().find_map(|(index, frame)| {
            Some((index, PRIMITIVES.into_iter().find(|(folder, _)| frame.file.contains(folder))?.1))
        })?;
        let scope = Scope::new(&self.files, outer)?;
        let (tokens, at) = scope.position()?;
        // A primitive drops guards and blocks of its own, so only the frames outside it tell.
        let is_drop = tokens.text(at) == "}"
            || in_std[outermost..].iter().any(|it| it.function.contains("drop_in_place"));
        let method =
            Call::at(&tokens, at).filter(|call| call.is_method && !is_drop).map(|call| call.name);
        let receiver = scope.subject(|call| call.is_method.then_some(Aspect::Whole));
        let phrase = match (method, receiver) {
            (Some(method), Some(receiver)) => format!("calls `{method}` on `{}`", receiver.text),
            (Some(method), None) => format!("calls `{method}` on {noun}"),
            (None, _) if is_drop => format!("drops its end of {noun}"),
            (None, _) => format!("uses {noun}"),
        };
        Some(PrimitiveCall { phrase, is_routine: is_drop || method == Some("clone") })
    }

    /// The static variable at `address`, which counts from where the executable is loaded.
    pub(super) fn global(&self, address: u64) -> Option<Spelling> {
        let global = self.symbols.global(address)?;
        let (owner, name) = match global.name.rsplit_once("::") {
            Some((module, name)) => (Some(module.to_owned()), name),
            None => (None, &global.name[..]),
        };
        let aspect = if global.offset == 0 { Aspect::Whole } else { Aspect::Part };
        Some(Spelling { aspect, rank: Rank::Static, owner, ..Spelling::of_type(name.into()) })
    }

    /// Whether the innermost code of `statement` outside `std` is the user's.
    pub(super) fn is_users(&self, statement: Statement) -> bool {
        let frames = frames_of(statement, self.symbols);
        split(&frames).1.first().is_some_and(|frame| frame.origin == Origin::User)
    }

    fn look_up(&self, op: &Op) -> Option<Spelling> {
        let frames = frames_of(op.statement, self.symbols);
        let (in_std, outer) = split(&frames);
        let role = self.symbols.info(op.statement.site).role;
        match op.kind {
            OpKind::Free => self.heap_type(op.statement).map(Spelling::of_type),
            OpKind::Return => {
                let function =
                    frames.first()?.function.rsplit("::").find(|it| !it.starts_with('{'))?;
                Some(Spelling { aspect: Aspect::Frame, ..Spelling::of_type(function.into()) })
            }
            _ => (Scope::new(&self.files, outer))
                .and_then(|scope| spelling::of(op, role, in_std, scope))
                .or_else(|| {
                    // No expression stands at the end of a block, where most `Arc`s are dropped.
                    let arc = self.heap_type(op.statement).filter(|_| role == Role::RefCount)?;
                    Some(Spelling { aspect: Aspect::Count, ..Spelling::of_type(arc) })
                }),
        }
    }

    fn heap_type(&self, Statement { site, via, .. }: Statement) -> Option<String> {
        self.symbols.heap_type(site).or_else(|| self.symbols.heap_type(via))
    }
}

/// The innermost of `frames` that are in `std`, and the rest.
fn split(frames: &[Frame]) -> (&[Frame], &[Frame]) {
    frames.split_at(frames.iter().take_while(|frame| frame.origin == Origin::Std).count())
}
