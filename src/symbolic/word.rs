//! A value of any width, and the term that a run keeps for it.

use racefuzz_core::engine::{Op, OpKind};
use racefuzz_core::symbolic::{
    Branch, Form, Loss, Operator, Record, SymbolicEvent, Term, TermId, Variable, bits, number,
};

use crate::rt::{self, Caller, Current};

/// A run's serial number above the id of a term in its record.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Tag(pub u64);

impl Tag {
    /// For an ordinary number.
    pub const PLAIN: Self = Self(0);
    /// For a symbolic value that belongs to no run.
    const STRAY: Self = Self(u64::MAX);
    const TERM_BITS: u32 = Record::CAPACITY.ilog2();

    fn new(run: Current, term: TermId) -> Self {
        Self(run.serial() << Self::TERM_BITS | u64::from(term.0))
    }

    fn run(self) -> u64 {
        self.0 >> Self::TERM_BITS
    }

    fn term(self) -> TermId {
        TermId((self.0 % Record::CAPACITY as u64) as u32)
    }
}

#[derive(Clone, Copy)]
pub struct Word {
    pub bits: u64,
    pub tag: Tag,
}

/// The run that keeps a record now, if any does.
pub fn recording() -> Option<Current> {
    rt::current().filter(|run| !run.is_over())
}

fn add(run: Current, width: u8, form: Form) -> TermId {
    run.with_run(|run, _| run.add_term(Term { width, form }))
}

pub fn note(run: Current, event: SymbolicEvent) {
    run.with_run(|run, actor| run.note_symbolic(actor, event));
}

impl Word {
    pub const fn plain(bits: u64) -> Self {
        Self { bits, tag: Tag::PLAIN }
    }

    /// The input `variable`, whose value is `bits`.
    pub fn input(variable: Variable, bits: u64) -> Self {
        let Some(run) = recording() else {
            return Self { bits, tag: if cfg!(racefuzz) { Tag::PLAIN } else { Tag::STRAY } };
        };
        let term = add(run, variable.width, Form::Input(variable.key));
        run.with_run(|run, _| run.note_variable(variable, bits));
        Self { bits, tag: Tag::new(run, term) }
    }

    /// Its term in `run`. A symbolic value from elsewhere has none, which spoils the record.
    pub fn term(self, run: Current, width: u8) -> TermId {
        if self.tag != Tag::PLAIN && self.tag.run() != run.serial() {
            run.with_run(|run, _| run.symbolic().lose(Loss::Stray));
        }
        self.term_or_constant(run, width)
    }

    /// [`Self::term`] where it does no harm to take such a value for an ordinary number.
    pub fn term_or_constant(self, run: Current, width: u8) -> TermId {
        match self.tag.run() == run.serial() {
            true => self.tag.term(),
            false => add(run, width, Form::Constant(self.bits)),
        }
    }

    /// What a thread of `run` gets when it finds this in a cell.
    pub fn read(self, run: Current, width: u8) -> (Self, TermId) {
        let term = add(run, width, Form::Read(self.term(run, width)));
        (Self { bits: self.bits, tag: Tag::new(run, term) }, term)
    }

    /// The tag of a result of `width` bits, whose `form` is made of `operands`.
    fn derive(operands: &[Self], width: u8, form: impl FnOnce(Current) -> Form) -> Tag {
        if operands.iter().all(|operand| operand.tag == Tag::PLAIN) {
            return Tag::PLAIN;
        }
        if let Some(run) = recording() {
            return Tag::new(run, add(run, width, form(run)));
        }
        if rt::current().is_none() {
            let tags = operands.iter().map(|operand| operand.tag);
            tags.filter(|tag| ![Tag::PLAIN, Tag::STRAY].contains(tag))
                .for_each(|tag| rt::note_stray(tag.run()));
        }
        Tag::STRAY
    }

    pub fn combine(self, operator: Operator, other: Self, width: u8) -> Self {
        let form = |run| Form::Binary(operator, self.term(run, width), other.term(run, width));
        let tag = Self::derive(&[self, other], operator.width(width), form);
        Self { bits: operator.apply(self.bits, other.bits, width), tag }
    }

    pub fn resize(self, (width, signed): (u8, bool), to: u8) -> Self {
        let tag =
            Self::derive(&[self], to, |run| Form::Resized { from: self.term(run, width), signed });
        Self { bits: bits(number(self.bits, width, signed), to), tag }
    }

    /// The result of a comparison, which the program is about to see.
    pub fn compare(self, operator: Operator, other: Self, width: u8, at: Caller) -> bool {
        self.combine(operator, other, width).decide(false, Some(at))
    }

    /// Its bits, which the program is about to see.
    pub fn reveal(self, width: u8, at: Option<Caller>) -> u64 {
        self.combine(Operator::Equal, Self::plain(self.bits), width).decide(true, at);
        self.bits
    }

    fn decide(self, reveals: bool, at: Option<Caller>) -> bool {
        let held = self.bits == 1;
        if let Some(run) = recording() {
            let at = at.map(|at| run.statement(at)).unwrap_or_default();
            if self.tag != Tag::PLAIN {
                let condition = self.tag.term();
                note(run, SymbolicEvent::Branch(Branch { at, condition, held, reveals }));
            }
            run.compute(1, Op::bare(OpKind::Preempt, at));
        }
        held
    }
}
