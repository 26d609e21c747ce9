//! Which executions are consistent.
//!
//! The axioms and the names of the relations are those of Lahav, Vafeiadis, Kang, Hur and Dreyer,
//! "Repairing Sequential Consistency in C/C++11", PLDI 2017, with two changes that C++20 made. As
//! in C++, a read-modify-write is one event that both reads and writes.

use std::sync::atomic::Ordering::{AcqRel, Acquire, Release, SeqCst};

use super::events::Event;
use super::relation::Relation;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Model {
    Cpp20,
    Sc,
}

/// What the axioms need to know of a set of events. A subset of the events is the identity on it.
pub struct Axioms {
    model: Model,
    /// Sequenced-before, which is program order.
    sb: Relation,
    same_location: Relation,
    fences: Relation,
    releases: Relation,
    acquires: Relation,
    sc: Relation,
}

impl Axioms {
    pub fn new(model: Model, events: &[Event]) -> Self {
        let relation = |holds: &dyn Fn(&Event, &Event) -> bool| {
            Relation::from_fn(events.len(), |a, b| holds(&events[a], &events[b]))
        };
        let set = |has: fn(&Event) -> bool| relation(&|a, _| has(a)) & Relation::identity();
        // The initial stores have no thread, and are sequenced before all other events.
        let same_thread = relation(&|a, b| a.thread.is_none() || a.thread == b.thread);
        Self {
            model,
            sb: same_thread & Relation::from_fn(events.len(), |a, b| a < b),
            same_location: relation(&|a, b| a.location.is_some() && a.location == b.location),
            fences: set(|event| event.location.is_none()),
            releases: set(|event| matches!(event.order, Release | AcqRel | SeqCst)),
            acquires: set(|event| matches!(event.order, Acquire | AcqRel | SeqCst)),
            sc: set(|event| event.order == SeqCst),
        }
    }

    /// Whether reads-from and the modification order satisfy the axioms. Each axiom forbids a
    /// cycle, so if parts of the two relations fail, then all their completions fail.
    pub fn hold(&self, rf: Relation, mo: Relation) -> bool {
        let Self { model, sb, same_location, fences, releases, acquires, sc } = *self;
        let rb = rf.inverse().then(mo) - Relation::identity();
        if model == Model::Sc {
            return (sb | rf | mo | rb).is_acyclic();
        }

        let is_atomic = rb.then(mo).is_irreflexive();
        let has_no_thin_air = (sb | rf).is_acyclic();
        if !is_atomic || !has_no_thin_air {
            return false;
        }

        // This is `rs ; rf`. Only a read-modify-write can be in the middle of a chain of `rf`, and
        // in C++20 nothing else continues a release sequence.
        let rs_rf = rf.plus();
        let release = releases.then(fences.then(sb).optional());
        let acquire = sb.then(fences).optional().then(acquires);
        let sw = release.then(rs_rf).then(acquire);
        let hb = (sb | sw).plus();
        let eco = (rf | mo | rb).plus();
        let is_coherent = hb.optional().then(eco).is_irreflexive() && hb.is_irreflexive();
        if !is_coherent {
            return false;
        }

        // The paper wants each `sb` in `sb ; hb ; sb` to join different locations. C++20 does not.
        let scb = sb | sb.then(hb).then(sb) | (hb & same_location) | mo | rb;
        let sc_fences = sc & fences;
        let psc_base = (sc | sc_fences.then(hb)).then(scb).then(sc | hb.then(sc_fences));
        let psc_fences = sc_fences.then(hb | hb.then(eco).then(hb)).then(sc_fences);
        (psc_base | psc_fences).is_acyclic()
    }
}
