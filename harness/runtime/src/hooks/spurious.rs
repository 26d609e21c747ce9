//! Weak exchanges that fail, and waits of `std` that end, for no reason.
//!
//! Each is decided at an atomic access, which then only reads. Chance never takes these choices, so
//! only a run that [tracks choices](racefuzz_core::run::Run::tracks_choices) comes here.

use racefuzz_core::engine::OpKind;
use racefuzz_core::run::Unsearched;
use racefuzz_core::symbols::{Marker, Origin, Role};

use crate::arch::Frame;
use crate::fiber::Place;
use crate::mode::Mode;
use crate::state::{Runtime, with};

/// The state of `std`'s parker while it has its token.
const NOTIFIED: u128 = 1;

/// An atomic access that is about to be made.
#[derive(Clone, Copy)]
pub struct Attempt {
    pub kind: OpKind,
    pub address: usize,
    /// The value that it finds.
    pub found: u128,
    /// Whether it is a weak exchange that would succeed.
    pub may_fail: bool,
}

impl Runtime {
    /// What the program is given, if the access that left `frame` ends spuriously.
    ///
    /// An exchange gives the value that it has found. The word of a wait is private to `std`, which is
    /// told that the wait is over already.
    #[inline(never)]
    pub fn spurious_value(&mut self, frame: &Frame, attempt: Attempt) -> Option<u128> {
        let Attempt { kind, address, found, may_fail } = attempt;
        let role = self.sites.role(frame);
        let is_candidate = role == Role::Signal || may_fail && role == Role::Ordinary;
        if !is_candidate || self.is_in_executor || Mode::now() != Mode::Program {
            return None;
        }
        let (kind, value) = match self.sites.marker(frame.return_address) {
            Some(Marker::Primitive | Marker::RetryLoop) => return None,
            // Any other value of the counter means a notification.
            Some(Marker::CondvarWait) => (OpKind::Wait, !found),
            Some(Marker::Park) if found != NOTIFIED => (OpKind::Wait, NOTIFIED),
            _ if role == Role::Ordinary => (kind, found),
            _ => return None,
        };
        if kind == OpKind::Wait && self.sites.is_called_by_std_at(frame, Marker::RetryLoop) {
            return None;
        }
        let place = Place { statement: self.sites.statement_in_context(frame), state: 0 };
        self.now.run.is_spurious((self.actor, place.op(kind, address, 0)), None).then_some(value)
    }
}

/// Tells an exhaustive search if the exchange that left `frame`, through the hook of a strong one, is
/// weak in the program's source. It cannot be made to fail.
#[inline(always)]
pub fn note_if_weak(frame: &Frame) {
    #[cold]
    fn note(runtime: &mut Runtime, frame: &Frame) {
        let info = runtime.sites.info(frame.return_address).unwrap_or_default();
        if runtime.sites.marker(frame.return_address) == Some(Marker::WeakExchange)
            && info.role == Role::Ordinary
            && info.origin != Origin::Std
            && runtime.now.run.config().spurious
            && !runtime.is_in_executor
        {
            let at = runtime.sites.statement_in_context(frame);
            runtime.now.run.note_unsearched(Unsearched::Spurious, at);
        }
    }
    if Mode::now() == Mode::Program && with(|runtime| runtime.now.run.is_exhaustive()) {
        with(|runtime| note(runtime, frame));
    }
}
