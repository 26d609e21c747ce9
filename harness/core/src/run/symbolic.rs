//! Keeping the [symbolic record](crate::symbolic) of a run.

use super::Run;
use super::outcome::Input;
use crate::choice::Domain;
use crate::engine::ActorId;
use crate::symbolic::{Loss, Note, Record, SymbolicEvent, Term, TermId, Variable};

impl Run {
    /// The symbolic side of the run so far.
    pub fn symbolic(&mut self) -> &mut Record {
        self.annotations.seen.symbolic.get_or_insert_default()
    }

    /// Adds `term` to the record. Once that is full, ids mean nothing.
    ///
    /// A term counts as work, which bounds the memory that a batch of records takes.
    pub fn add_term(&mut self, term: Term) -> TermId {
        self.engine.work += 1;
        let record = self.symbolic();
        if record.terms.len() < Record::CAPACITY {
            record.terms.push(term);
        } else {
            record.lose(Loss::Overflow);
        }
        TermId(record.terms.len() as u32 - 1)
    }

    /// Notes that the input `variable` has come to have the value `bits`.
    pub fn note_variable(&mut self, variable: Variable, bits: u64) {
        let mut inputs = self.annotations.seen.inputs.iter_mut();
        let is_it =
            |it: &&mut Input| it.name == variable.name && it.domain == Domain::Bits(variable.width);
        // So a failure file has the same number for a build in which the range is another.
        if let Some(input) = inputs.find(is_it) {
            input.value = bits;
        }
        let (known, input) = (&mut self.symbolic().inputs, (variable, bits));
        if !known.contains(&input) {
            known.push(input);
        }
    }

    /// Notes what `actor` does with symbolic values.
    pub fn note_symbolic(&mut self, actor: ActorId, event: SymbolicEvent) {
        let trace = self.tracer.as_ref().map(|it| &it.trace).filter(|_| self.is_tracing());
        let position = trace.map(|trace| trace.events.len() as u32);
        let record = self.symbolic();
        if record.notes.len() >= Record::CAPACITY {
            record.lose(Loss::Overflow);
        }
        if record.loss.is_none() {
            record.notes.push(Note { actor, position, event });
        }
    }

    /// Notes the border of an atomic region, which is of use only beside a trace.
    pub fn note_border(&mut self, actor: ActorId, event: SymbolicEvent) {
        if self.tracer.is_some() {
            self.note_symbolic(actor, event);
        }
    }
}
