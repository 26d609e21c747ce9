//! Deciding each run's plan from what earlier runs have shown.

use racefuzz_analysis::predict::{Analysis, Predictor, Unordered};
use racefuzz_core::candidate::{Candidate, Resolution};
use racefuzz_core::engine::{Rng, Stream};
use racefuzz_core::plan::{Plan, Policy, RunConfig};
use racefuzz_core::run::{ActorInfo, End, Outcome};
use racefuzz_core::scheduler::{Progress, Strategy};
use racefuzz_core::symbols::Symbols;
use racefuzz_core::wire::Job;

use super::agenda::{Agenda, LeadId};
use super::exhaustive::{Errand, Shortcuts, Sweep, Ticket};
use super::fates::{FamilyId, Fates};
use super::given::Given;
use super::settings::Settings;
use super::witnesses::{Route, Witnesses};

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

/// Verifying begins with this many runs of `auto`, or this part of a budget of runs. Most bugs
/// that are left show in far fewer, however many pre-emptions they need.
const PRELUDE_RUNS: u64 = 128;
const PRELUDE_PARTS: u64 = 8;

/// Only an observed run shows orderings that are too weak. While verifying, this many runs all are,
/// and the gap grows by one with each as many more.
const CHECKED_RUNS: u64 = 1024;

/// What a run is for.
#[derive(Clone, Copy)]
pub(super) enum Aim {
    /// To force a candidate of a family.
    Force(FamilyId, Option<LeadId>),
    /// To take its place in an exhaustive search.
    Explore(Ticket),
    /// To try an answer of the solver.
    Hunt,
}

pub(super) struct Planner<'a> {
    search: Strategy,
    verifies: bool,
    pub predictor: Predictor,
    world: RunConfig,
    rng: Rng,
    agenda: Agenda,
    witnesses: Witnesses,
    given: Option<Given<'a>>,
    pub fates: Fates,
    /// Plans every run after the first `prelude`, if the search is exhaustive.
    pub sweep: Option<Sweep<'a>>,
    prelude: u64,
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
        let search = match settings.given {
            Some(_) => Strategy::Directed,
            None if settings.verifies => Strategy::Auto,
            None => settings.strategy,
        };
        let share = settings.budget.runs.map_or(u64::MAX, |runs| runs / PRELUDE_PARTS);
        Self {
            search,
            verifies: settings.verifies,
            sweep: (search == Strategy::Exhaustive || settings.verifies)
                .then(|| Sweep::new(settings, symbols)),
            prelude: if settings.verifies { PRELUDE_RUNS.min(share) } else { 0 },
            predictor: match (settings.given, search, settings.predictor) {
                // Given candidates need no others, and `directed` keeps to its paper unless asked.
                (Some(_), ..) | (_, Strategy::Directed, Predictor::Auto) => Predictor::Hybrid,
                (_, Strategy::Exhaustive, _) => Predictor::Hybrid,
                (.., chosen) => chosen,
            },
            world: settings.config,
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
        matches!(self.search, Strategy::Auto | Strategy::Directed) || self.sweep.is_some()
    }

    /// About how many bytes it holds.
    pub fn footprint(&self) -> usize {
        self.agenda.footprint() + self.sweep.as_ref().map_or(0, |it| it.explorer.footprint())
    }

    /// The next run of the search. An exhaustive one has none when it is done, or must first hear of
    /// those that it has planned.
    pub fn next(&mut self) -> Option<(Job, Option<Aim>)> {
        let explored = match self.sweep.as_mut().filter(|_| self.planned >= self.prelude) {
            Some(sweep) => match sweep.next()? {
                Errand::Explore(plan, ticket) => Some((plan, Aim::Explore(ticket))),
                Errand::Hunt(plan) => return Some((Job { plan, observe: true }, Some(Aim::Hunt))),
                Errand::Sample => None,
            },
            None => None,
        };
        self.planned += 1;
        let gap = match self.verifies && explored.is_some() {
            true => self.planned.div_ceil(CHECKED_RUNS).min(STEADY_GAP),
            false => self.gap(),
        };
        let mut observe = self.planned - self.last_observed >= gap;
        let directed = match self.search {
            Strategy::Exhaustive => explored,
            Strategy::Auto => {
                explored.or_else(|| self.follow_witness()).or_else(|| self.follow_lead())
            }
            Strategy::Directed => self.follow_witness().or_else(|| self.race_fuzzer()),
            single => {
                // Only an observed run shows how long threads are, and whether there are async tasks.
                let needs_lengths = single.sampler().is_some_and(|sampler| sampler.lengths() > 0);
                observe = self.planned == 1 || needs_lengths && self.lengths.is_empty();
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
        Some((Job { plan, observe }, aim))
    }

    /// A run that forces nothing, under the given strategy or a mix of all.
    pub fn undirected(&mut self, search: Strategy) -> Plan {
        const MIX: [Strategy; 6] = [
            Strategy::Pos,
            Strategy::Pos,
            Strategy::Pct,
            Strategy::Pct,
            Strategy::Urw,
            Strategy::Random,
        ];
        let search = match search {
            Strategy::Auto | Strategy::Directed => self.rng.pick(&MIX),
            single => single,
        };
        let policy = search.sampler().and_then(|sampler| Policy::sample(sampler, &self.lengths));
        let policy = policy.unwrap_or(Policy::POS);
        let inputs = self.shortcuts().map_or(Vec::new(), |it| it.sampled_inputs());
        Plan { inputs, ..Plan::undirected(self.rng.bits(), policy, self.world) }
    }

    /// What hurries a verification towards bugs under symbolic inputs.
    pub fn shortcuts(&mut self) -> Option<&mut Shortcuts<'a>> {
        self.sweep.as_mut()?.shortcuts.as_mut()
    }

    /// The run that a witness was found in, with the holds that make it follow the witness.
    fn follow_witness(&mut self) -> Option<(Plan, Aim)> {
        let Route { context, candidates, family } = self.witnesses.next()?;
        let plan = candidates.into_iter().fold(context, |plan, next| self.add(plan, next));
        Some((plan, Aim::Force(family, None)))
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
        let aim = Aim::Force(lead.family, Some(id));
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
            (Aim::Force(family, None), candidate)
        } else {
            let (id, _) =
                self.agenda.choose(&mut self.rng, &self.fates, self.planned <= THOROUGH_RUNS)?;
            self.agenda.attempt(id);
            let lead = self.agenda.lead(id);
            let candidate =
                Candidate { resolution: Resolution::Random, ..lead.candidate.generalised() };
            (Aim::Force(lead.family, Some(id)), candidate)
        };
        let base = self.fresh();
        Some((self.add(base, candidate), aim))
    }

    fn fresh(&mut self) -> Plan {
        self.undirected(Strategy::Pos)
    }

    fn add(&self, plan: Plan, candidate: Candidate) -> Plan {
        plan.forcing(candidate, self.work)
    }

    /// How many runs lie between two observed ones.
    fn gap(&self) -> u64 {
        let doublings = self.dry.saturating_sub(DRY_RUNS).div_ceil(DRY_PER_DOUBLING);
        let when_dry = 2u64.saturating_pow(doublings).min(WIDEST_GAP);
        when_dry.max((1 + self.planned / RUNS_PER_GAP).min(STEADY_GAP))
    }

    /// Notes how long the program is, from a run that was observed and not held up. Under some
    /// inputs it may start no thread, which says nothing of the others.
    pub fn measure(&mut self, plan: &Plan, outcome: &Outcome) {
        if outcome.trace.is_some() && outcome.concurrent && plan.candidates.is_empty() {
            (self.lengths, self.work) = (lengths(&outcome.actors), outcome.work);
        }
    }

    /// Hears that a run has no outcome.
    pub fn lose(&mut self, aim: Option<Aim>) {
        if let (Some(Aim::Explore(ticket)), Some(sweep)) = (aim, &mut self.sweep) {
            sweep.lose(ticket);
        }
        if let (Some(Aim::Hunt), Some(shortcuts)) = (aim, self.shortcuts()) {
            shortcuts.hunted(None);
        }
    }

    /// Learns from a run, and from the analysis of its trace. Gives the data races that its trace has.
    /// What `plan` has that a replay does not need may be taken out of it.
    pub fn learn(
        &mut self,
        plan: &mut Plan,
        aim: Option<Aim>,
        outcome: &mut Outcome,
        analysis: Option<Analysis>,
    ) -> Vec<Unordered> {
        if let (Some(Aim::Explore(ticket)), Some(sweep)) = (aim, &mut self.sweep) {
            sweep.learn(ticket, plan, outcome);
            // Its traces are only checked for orderings that are too weak, and ever more seldom.
            self.dry = self.dry.saturating_add(analysis.is_some().into());
            return analysis.map_or(Vec::new(), |analysis| analysis.unordered);
        }
        if let Some(shortcuts) = self.shortcuts() {
            if let Some(Aim::Hunt) = aim {
                shortcuts.hunted(Some((plan, outcome)));
                return analysis.map_or(Vec::new(), |analysis| analysis.unordered);
            }
            shortcuts.sampled(plan, outcome);
        }
        if let (Some(Aim::Force(family, lead)), Some(&progress)) = (aim, outcome.progress.last()) {
            let failed = !matches!(outcome.end, End::Passed | End::CutShort(_));
            self.fates.count(family, progress, failed);
            if let (Some(lead), Progress::Hit) = (lead, progress) {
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
        match &self.given {
            Some(given) => given.confirm(analysis.unordered, &mut self.fates),
            None => analysis.unordered,
        }
    }
}

/// The steps of each thread and its descendants.
fn lengths(threads: &[ActorInfo]) -> Vec<u32> {
    let mut lengths: Vec<u32> = threads.iter().map(|thread| thread.steps).collect();
    for (child, thread) in threads.iter().enumerate().rev() {
        if let Some(parent) = thread.lineage.parent {
            lengths[parent.index()] = lengths[parent.index()].saturating_add(lengths[child]);
        }
    }
    lengths
}
