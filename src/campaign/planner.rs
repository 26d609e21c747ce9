//! Deciding each run's plan from what earlier runs have shown.

use super::agenda::{Agenda, LeadId};
use super::fates::{FamilyId, Fates};
use super::given::Given;
use super::settings::{Search, Settings};
use super::witnesses::{Route, Witnesses};
use crate::engine::{Rng, Stream};
use crate::plan::{Candidate, Plan, Policy, Resolution, World};
use crate::predict::{Analysis, Predictor, Unordered};
use crate::run::{End, Outcome, ThreadInfo};
use crate::strategy::Progress;
use crate::symbols::Symbols;
use crate::wire::Job;

/// For this many runs, the choice of a lead compares all of them.
const THOROUGH_RUNS: u64 = 512;

/// While some lead scores this much, `auto` directs seven runs in eight. After that, every other.
const EAGER_SCORE: f32 = 0.05;

/// Every run is observed until this many in a row have brought no news. The gaps then double after
/// each [`DRY_PER_DOUBLING`] more, up to [`WIDEST_GAP`]. An observed run costs about twenty others.
const DRY_RUNS: u32 = 64;
const DRY_PER_DOUBLING: u32 = 8;
const WIDEST_GAP: u64 = 512;

/// A long trace without news counts as one dry run for each this many events.
const EVENTS_PER_DRY_RUN: usize = 32_768;

/// Even while news keep coming, the gap grows by one in this many runs, up to [`STEADY_GAP`].
const RUNS_PER_GAP: u64 = 64;
const STEADY_GAP: u64 = 128;

/// What a run is directed at.
#[derive(Clone, Copy)]
pub(super) struct Aim {
    family: FamilyId,
    lead: Option<LeadId>,
}

pub(super) struct Planner<'a> {
    search: Search,
    pub predictor: Predictor,
    world: World,
    rng: Rng,
    agenda: Agenda,
    witnesses: Witnesses,
    given: Option<Given<'a>>,
    pub fates: Fates,
    planned: u64,
    last_observed: u64,
    /// Observed runs since one brought news.
    dry: u32,
    /// The steps of each thread and its descendants, and the work of all, in the last observed run.
    lengths: Vec<u32>,
    work: u64,
}

impl<'a> Planner<'a> {
    pub fn new(settings: &Settings<'_>, symbols: &'a dyn Symbols) -> Self {
        let mut fates = Fates::default();
        Self {
            search: if settings.given.is_some() { Search::Directed } else { settings.search },
            predictor: match (settings.given, settings.search, settings.predictor) {
                // Given candidates need no others, and `directed` keeps to its paper unless asked.
                (Some(_), ..) | (_, Search::Directed, Predictor::Auto) => Predictor::Hybrid,
                (.., chosen) => chosen,
            },
            world: settings.world,
            rng: Rng::new(settings.seed, Stream::Campaign),
            agenda: Agenda::default(),
            witnesses: Witnesses::default(),
            given: settings.given.map(|given| Given::new(given, symbols, &mut fates)),
            fates,
            planned: 0,
            last_observed: 0,
            dry: 0,
            lengths: Vec::new(),
            work: 0,
        }
    }

    /// Whether it learns from what is predicted from traces.
    pub fn predicts(&self) -> bool {
        matches!(self.search, Search::Auto | Search::Directed)
    }

    /// About how many bytes it holds.
    pub fn footprint(&self) -> usize {
        self.agenda.footprint()
    }

    /// The next run of the search.
    pub fn next(&mut self) -> (Job, Option<Aim>) {
        self.planned += 1;
        let mut observe = self.planned - self.last_observed >= self.gap();
        let directed = match self.search {
            Search::Auto => self.follow_witness().or_else(|| self.follow_lead()),
            Search::Directed => self.follow_witness().or_else(|| self.race_fuzzer()),
            Search::Random | Search::Pos => {
                observe = false;
                None
            }
            Search::Pct | Search::Urw => {
                observe = self.lengths.is_empty();
                None
            }
        };
        if observe {
            self.last_observed = self.planned;
        }
        let (plan, aim) = match directed {
            Some((plan, aim)) => (plan, Some(aim)),
            None => (self.undirected(self.search), None),
        };
        (Job { plan, observe }, aim)
    }

    /// A run that forces nothing, under the given strategy or a mix of all.
    pub fn undirected(&mut self, search: Search) -> Plan {
        const MIX: [Search; 6] =
            [Search::Pos, Search::Pos, Search::Pct, Search::Pct, Search::Urw, Search::Random];
        let search = match search {
            Search::Auto | Search::Directed => self.rng.pick(&MIX),
            single => single,
        };
        let policy = match (search, self.lengths.first()) {
            (Search::Random, _) => Policy::Random,
            (Search::Pct, Some(&length)) => {
                Policy::Pct { changes: self.rng.below(3) as u8, length }
            }
            (Search::Urw, Some(_)) => Policy::Urw { lengths: self.lengths.clone() },
            _ => Policy::Pos,
        };
        Plan::undirected(self.rng.bits(), policy, self.world)
    }

    /// The run that a witness was found in, with the holds that make it follow the witness.
    fn follow_witness(&mut self) -> Option<(Plan, Aim)> {
        let Route { context, candidates, family } = self.witnesses.next()?;
        let plan = candidates.into_iter().fold(context, |plan, next| self.add(plan, next));
        Some((plan, Aim { family, lead: None }))
    }

    /// `auto`: the best lead, in its context if it has a new one.
    fn follow_lead(&mut self) -> Option<(Plan, Aim)> {
        let (id, score) =
            self.agenda.choose(&mut self.rng, &self.fates, self.planned <= THOROUGH_RUNS)?;
        if self.planned.is_multiple_of(if score >= EAGER_SCORE { 8 } else { 2 }) {
            return None;
        }
        let context = self.agenda.attempt(id);
        let lead = self.agenda.lead(id);
        let aim = Aim { family: lead.family, lead: Some(id) };
        if let Some(context) = context {
            return Some((self.add(Plan::clone(&context), lead.candidate.clone()), aim));
        }
        let mut plan = self.fresh();
        // Two windows that have each been seen may never have been open at once.
        if self.rng.one_in(3)
            && let Some((other, _)) = self.agenda.choose(&mut self.rng, &self.fates, false)
        {
            let other = self.vary(other);
            plan = self.add(plan, other);
        }
        let candidate = self.vary(id);
        Some((self.add(plan, candidate), aim))
    }

    /// A lead's candidate for a run without its context: as it is, at any earlier pass of its
    /// loops, or at all of them.
    fn vary(&mut self, id: LeadId) -> Candidate {
        let mut candidate = self.agenda.lead(id).candidate.clone();
        match self.rng.below(4) {
            0 => return candidate.generalised(),
            1 => {}
            _ => {
                for occurrence in candidate.steps.iter_mut().flat_map(|step| &mut step.occurrence) {
                    if *occurrence > 1 {
                        *occurrence = self.rng.below(*occurrence as usize + 1) as u32;
                    }
                }
            }
        }
        candidate
    }

    /// `directed`: one candidate by its statements alone, resolved by a coin.
    fn race_fuzzer(&mut self) -> Option<(Plan, Aim)> {
        // Some statements run only under some schedules, so the first phase never quite ends.
        if self.planned.is_multiple_of(16) {
            return None;
        }
        let (aim, candidate) = if let Some(given) = &mut self.given {
            let (family, candidate) = given.next()?;
            (Aim { family, lead: None }, candidate)
        } else {
            let (id, _) =
                self.agenda.choose(&mut self.rng, &self.fates, self.planned <= THOROUGH_RUNS)?;
            self.agenda.attempt(id);
            let lead = self.agenda.lead(id);
            let candidate =
                Candidate { resolution: Resolution::Random, ..lead.candidate.generalised() };
            (Aim { family: lead.family, lead: Some(id) }, candidate)
        };
        let base = self.fresh();
        Some((self.add(base, candidate), aim))
    }

    fn fresh(&mut self) -> Plan {
        self.undirected(Search::Pos)
    }

    fn add(&self, mut plan: Plan, candidate: Candidate) -> Plan {
        if plan.candidates.is_empty() {
            // A thread may have to wait for nearly all the work of all the others.
            plan.patience = (2 * self.work).max(256).next_power_of_two().ilog2() as u8;
        }
        plan.candidates.push(candidate);
        plan
    }

    /// How many runs lie between two observed ones.
    fn gap(&self) -> u64 {
        let doublings = self.dry.saturating_sub(DRY_RUNS).div_ceil(DRY_PER_DOUBLING);
        let when_dry = 2u64.saturating_pow(doublings).min(WIDEST_GAP);
        when_dry.max((1 + self.planned / RUNS_PER_GAP).min(STEADY_GAP))
    }

    /// Notes how long the program is, from a run that was observed and not held up.
    pub fn measure(&mut self, plan: &Plan, outcome: &Outcome) {
        if outcome.trace.is_some() && plan.candidates.is_empty() {
            (self.lengths, self.work) = (lengths(&outcome.threads), outcome.work);
        }
    }

    /// Learns from a run, and from the analysis of its trace. Gives the data races that its trace has.
    pub fn learn(
        &mut self,
        plan: &Plan,
        aim: Option<Aim>,
        outcome: &Outcome,
        analysis: Option<Analysis>,
    ) -> Vec<Unordered> {
        if let (Some(aim), Some(&progress)) = (aim, outcome.progress.last()) {
            let failed = !matches!(outcome.end, End::Passed | End::CutShort(_));
            self.fates.count(aim.family, progress, failed);
            if let (Some(lead), Progress::Met) = (aim.lead, progress) {
                self.agenda.met(lead);
            }
        }
        let Some(trace) = &outcome.trace else { return Vec::new() };
        self.measure(plan, outcome);
        let Some(analysis) = analysis else { return Vec::new() };
        let news = match &mut self.given {
            Some(given) => given.absorb(trace, &analysis.contended, &mut self.fates),
            None => self.agenda.absorb(analysis.predictions, plan, &mut self.fates),
        };
        self.witnesses.absorb(analysis.witnessed, plan, &mut self.fates);
        let cost = 1 + (trace.events.len() / EVENTS_PER_DRY_RUN) as u32;
        self.dry = if news > 0 { self.dry / 2 } else { self.dry.saturating_add(cost) };
        // The user has asked about the given candidates, and about no others.
        if self.given.is_some() { Vec::new() } else { analysis.unordered }
    }
}

/// The steps of each thread and its descendants.
fn lengths(threads: &[ThreadInfo]) -> Vec<u32> {
    let mut lengths: Vec<u32> = threads.iter().map(|thread| thread.steps).collect();
    for (child, thread) in threads.iter().enumerate().rev() {
        if let Some(parent) = thread.lineage.parent {
            lengths[parent.index()] = lengths[parent.index()].saturating_add(lengths[child]);
        }
    }
    lengths
}
