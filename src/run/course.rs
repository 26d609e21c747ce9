//! Runs that follow a [course](crate::plan::Course), and chart the others that branch off it.
//!
//! A *step* here reaches from one choice of a thread to the next, and every synchronisation begins
//! one. Time stands still for as long as some thread can be chosen. When none can, the run *drifts*:
//! it goes on as any other would, with time passing and spinning threads taking turns.

mod chart;
mod choices;
mod history;
mod loops;
mod objects;
mod robustness;
mod spurious;
mod survey;

use rustc_hash::FxHashMap;

pub use self::chart::{Caveat, Chart, Choice, Crossing, Options, Reversal};
use self::choices::Choices;
use self::history::Class;
pub use self::loops::LONG_LOOP;
use self::loops::{Burst, Loops};
use self::objects::SYSTEM;
pub use self::objects::UNSEEN;
pub(super) use self::objects::{CLOCK, ENTROPY, STATUS, end_of, read, write};
use self::robustness::Robustness;
use self::spurious::Spurious;
use self::survey::{Origin, Survey};
use super::Act;
use crate::engine::{Engine, Op, OpKind, Reason, Thread, ThreadId, Threads};
use crate::plan::{Course, Footprint, Plan, Touch};
use crate::symbols::Site;
use crate::trace::Event;

/// The stretch of steps in which one thread has been running.
struct Turn {
    thread: ThreadId,
    /// The choice that began it, unless the run drifted into it.
    choice: Option<u32>,
    /// Whether it has only started or woken up so far. To pre-empt it then would be no different
    /// from beginning it later.
    is_hollow: bool,
}

pub(super) struct Navigator {
    stops: Vec<Site>,
    is_bounded: bool,
    early_timeouts: bool,
    choices: Choices,
    survey: Survey,
    loops: Loops,
    pub robustness: Robustness,
    spurious: Spurious,
    turn: Option<Turn>,
    burst: Option<Burst>,
    is_drifting: bool,
    /// What the thread that drifts has been waiting for.
    awaited: Option<Footprint>,
    /// The waits that could have timed out at some choice, until their threads go on.
    timed_waits: FxHashMap<ThreadId, Reason>,
    /// See [`Crossing::first_unnamed`].
    pub first_unnamed: Option<u64>,
}

impl Navigator {
    pub fn new(course: &Course, plan: &Plan) -> Self {
        Self {
            stops: course.stops.clone(),
            is_bounded: course.is_bounded,
            early_timeouts: plan.world.early_timeouts,
            choices: Choices::new(&course.detours, &course.sleepers),
            survey: Survey::new(course.is_bounded),
            loops: Loops::new(course),
            robustness: Robustness::default(),
            spurious: Spurious::new(plan.spurious),
            turn: None,
            burst: None,
            is_drifting: true,
            awaited: None,
            timed_waits: FxHashMap::default(),
            first_unnamed: None,
        }
    }

    pub fn is_drifting(&self) -> bool {
        self.is_drifting
    }

    pub fn has_stops(&self) -> bool {
        !self.stops.is_empty()
    }

    /// Whether `op`, which other runs may pass without a switch, begins a step.
    pub fn stops_at(&self, op: &Op) -> bool {
        op.size == 0 || self.stops.contains(&op.statement.site)
    }

    /// Whether the run has made as many choices as it may.
    pub fn is_full(&self) -> bool {
        self.choices.made >= Chart::MAX_CHOICES
    }

    /// Chooses one of `count` values.
    pub fn choose_value(&mut self, count: u64, schedule: u64) -> u64 {
        if count < 2 { 0 } else { self.choices.value(count, schedule) }
    }

    /// Whether this wait or weak exchange ends spuriously.
    pub fn is_spurious(&mut self, act: Act) -> bool {
        let is_spurious = self.spurious.occurs(act, &mut self.choices.chart);
        if is_spurious {
            self.choices.drop_detours();
        }
        is_spurious
    }

    /// Notes an access of the running thread that no event stands for.
    pub fn touch(&mut self, touch: Touch) {
        self.access(touch, Class::Ordering, Site::NONE);
    }

    fn access(&mut self, touch: Touch, class: Class, site: Site) {
        if let Some(turn) = &mut self.turn {
            turn.is_hollow &= matches!(class, Class::Hidden | Class::Incidental);
        }
        self.name(touch);
        self.survey.touch(touch, class, site);
    }

    fn name(&mut self, touch: Touch) {
        if let Some(first) = self.first_unnamed.as_mut().filter(|_| touch.start < UNSEEN) {
            *first = touch.end().max(*first);
        }
    }

    /// Notes an operation that has been done, and whether that was in an atomic region.
    pub fn record(&mut self, engine: &Engine, event: Event, is_in_region: bool) {
        let Event { thread, op, .. } = event;
        self.robustness.synchronise(event);
        match op.kind {
            OpKind::Spawn => {
                if self.survey.running().is_none() {
                    self.survey.begin_step(engine, thread, None);
                    self.is_drifting = false;
                }
                self.turn
                    .get_or_insert(Turn { thread, choice: None, is_hollow: false })
                    .is_hollow = false;
                self.survey.order(thread, ThreadId(op.address as u32));
            }
            OpKind::Reuse => self.survey.forget(objects::memory(&op, true)),
            OpKind::Acquired(_) => self.survey.hold(op.address, true),
            OpKind::Unlock => self.survey.hold(op.address, false),
            OpKind::External => self.note(Caveat::System),
            _ => {}
        }
        if let Some((mut touch, class)) = objects::of(event, &self.stops) {
            // Even a store that changes nothing can break a region.
            touch.writes |= is_in_region && class != Class::Hidden;
            self.access(touch, class, op.statement.site);
        }
    }

    /// Wakes up to `count` of those that wait for `reason`.
    pub fn wake(&mut self, engine: &mut Engine, reason: Reason, count: usize, at: u64) -> Threads {
        if let Reason::Word(word) = reason {
            self.touch(write(word));
        }
        if self.early_timeouts {
            self.touch(read(CLOCK));
        }
        let woken =
            engine.wake_picked(reason, count, |count| self.choose_value(count as u64, at) as usize);
        woken.iter().for_each(|&thread| self.survey.wake(thread));
        woken
    }

    /// The thread that goes on. None if there is none to choose, and the run must drift.
    pub fn choose(&mut self, engine: &mut Engine, schedule: u64) -> Option<ThreadId> {
        if let Some(thread) = self.survey.running() {
            if engine.thread(thread).is_free() && self.spurious.keeps_turn(thread) {
                return Some(thread);
            }
            self.loops.arrive(thread, engine.thread(thread), self.turn_number());
            if self.goes_on(engine, thread) {
                return Some(thread);
            }
            self.end_step(engine, thread);
        }
        self.note_timed_waits(engine);
        let mut threads = self.eligible(engine);
        if self.is_drifting && !threads.is_empty() {
            // What has let one thread go on may be what others poll for, too.
            self.loops.end_waits(&objects::outside());
            threads = self.eligible(engine);
        }
        self.is_drifting = threads.is_empty();
        if self.is_drifting {
            self.survey.settle(engine);
            return None;
        }
        let running = self.turn.as_ref().map(|turn| turn.thread);
        threads.sort_unstable_by_key(|&id| {
            let thread = engine.thread(id);
            (Some(id) != running, !thread.is_free(), thread.last_ran, id)
        });
        let eligible = threads.clone();
        if self.is_bounded && self.turn.as_ref().is_some_and(|turn| turn.is_hollow) {
            threads.truncate(1);
        }
        if self.choices.are_all_asleep(&threads) {
            self.survey.reverse_requests(engine);
        }
        let (choice, first_unnamed) = (self.choices.made, self.first_unnamed);
        let (is_mid_turn, footprint) = (running.is_some(), Footprint::default());
        let crossing = Crossing { threads, is_mid_turn, footprint, first_unnamed };
        let thread = self.choices.thread(crossing, schedule);
        if running != Some(thread) {
            self.turn = Some(Turn { thread, choice: Some(choice), is_hollow: true });
        }
        self.begin_step(engine, thread, Origin { choice, turn: self.turn_number(), eligible });
        Some(thread)
    }

    fn note_timed_waits(&mut self, engine: &Engine) {
        for &id in engine.runnable() {
            let thread = engine.thread(id);
            self.timed_waits.extend(thread.block.map(|block| (id, block.reason)));
            if !thread.is_free() && self.loops.repeats(id) {
                self.note(Caveat::FoldedLoop);
            }
        }
    }

    /// Notes something that a claim about the run must mention.
    pub fn note(&mut self, caveat: Caveat) {
        let caveats = &mut self.choices.chart.caveats;
        if !caveats.contains(&caveat) {
            caveats.push(caveat);
        }
    }

    fn eligible(&self, engine: &Engine) -> Threads {
        let may_go = |&id: &ThreadId| match engine.thread(id).is_free() {
            true => !self.loops.waits(id),
            // A timer that ticks for ever must not fire early for ever.
            false => !self.loops.repeats(id),
        };
        engine.runnable().iter().copied().filter(may_go).collect()
    }

    /// The choice that began the current turn.
    fn turn_number(&self) -> Option<u32> {
        self.turn.as_ref().and_then(|turn| turn.choice)
    }

    /// Hears that `thread`, which is taken to wait, runs since no other can.
    pub fn drift(&mut self, engine: &Engine, thread: ThreadId) {
        self.awaited = self.loops.resume(thread);
        self.turn = Some(Turn { thread, choice: None, is_hollow: false });
        self.survey.begin_step(engine, thread, None);
    }

    fn begin_step(&mut self, engine: &Engine, id: ThreadId, origin: Origin) {
        let thread = engine.thread(id);
        let timed_wait = self.timed_waits.remove(&id);
        if thread.pending.kind == OpKind::Join && timed_wait.is_none() && !self.is_bounded {
            let joined = ThreadId(thread.pending.address as u32);
            if engine.thread(joined).finished {
                self.survey.order(joined, id);
            }
        }
        self.survey.begin_step(engine, id, Some(origin));
        self.burst = self.loops.burst(id, thread, self.turn_number());
        // Whatever else could have ended its wait races with this step.
        for &touch in self.loops.resume(id).unwrap_or_default().touches() {
            self.touch(Touch { writes: false, ..touch });
        }
        if let Some(reason) = timed_wait {
            if self.early_timeouts {
                self.touch(write(CLOCK));
            }
            self.touch(write(match reason {
                Reason::Word(word) => word,
                Reason::Thread(joined) => end_of(joined),
                Reason::Io(_) => SYSTEM,
                Reason::Gate | Reason::Time => CLOCK,
            }));
        }
    }

    /// Whether the operation that `id` has come to belongs to the step that is under way.
    fn goes_on(&mut self, engine: &Engine, id: ThreadId) -> bool {
        let thread = engine.thread(id);
        if !thread.is_free() || !self.loops.repeats(id) {
            let short_loop = self.burst.take().map(Burst::into_short_loop);
            self.choices.chart.short_loops.extend(short_loop.into_iter().flatten());
            return thread.is_free() && thread.pending.kind == OpKind::Preempt && !self.is_drifting;
        }
        if self.burst.is_some() {
            self.note(Caveat::FoldedLoop);
        }
        self.burst.as_mut().is_some_and(|burst| !self.loops.is_spent(burst, id, thread))
    }

    fn end_step(&mut self, engine: &mut Engine, id: ThreadId) {
        self.note_stop(engine, id);
        // A deadline may have passed before its wait began.
        engine.advance_to(engine.now());
        self.survey.is_reporting = self.choices.is_news();
        let footprint = self.survey.end_step(engine);
        self.choices.end_step(&footprint);

        let thread = engine.thread(id);
        let repeats = self.loops.repeats(id);
        let awaited = self.awaited.take();
        if let Some(awaited) = awaited.as_ref().filter(|_| !repeats) {
            self.choices.chart.misjudged_a_loop |= !objects::outside().affects(awaited);
        }
        let waits =
            thread.is_free() && repeats && (self.burst.take().is_some() || self.is_drifting);
        match waits {
            true => self.loops.begin_wait(id, awaited.unwrap_or(footprint)),
            false => self.loops.end_waits(&footprint),
        }
        let gives_way = matches!(thread.pending.kind, OpKind::Yield | OpKind::Sleep);
        if waits || gives_way || !thread.is_free() {
            self.turn = None;
        }
    }

    /// Notes what it takes for `id` to stand where it does.
    fn note_stop(&mut self, engine: &Engine, id: ThreadId) {
        let thread = engine.thread(id);
        if thread.pending.size > 0 {
            self.name(objects::memory(&thread.pending, false));
        }
        if thread.finished {
            return self.touch(write(end_of(id)));
        }
        let Some(block) = thread.block else { return };
        match block.reason {
            Reason::Word(word) => self.touch(read(word)),
            Reason::Io(_) => self.touch(write(SYSTEM)),
            Reason::Gate if self.is_bounded => self.touch(read(thread.pending.address)),
            Reason::Thread(other) if self.is_bounded || block.deadline.is_some() => {
                self.touch(read(end_of(other)));
            }
            Reason::Gate | Reason::Thread(_) | Reason::Time => {}
        }
        if thread.is_runnable() {
            self.touch(read(CLOCK));
        }
    }

    pub fn into_chart(mut self, engine: &Engine) -> Chart {
        if self.survey.running().is_some() {
            self.survey.is_reporting = self.choices.is_news();
            self.survey.end_abruptly(engine);
            let mut footprint = Footprint::default();
            footprint.add(Touch::EVERYTHING);
            self.choices.end_step(&footprint);
        }
        let could_go_on = |thread: &Thread| {
            !thread.finished && thread.block.is_none_or(|block| block.deadline.is_some())
        };
        if engine.threads().iter().any(|it| it.lineage.parent.is_some() && could_go_on(it)) {
            self.note(Caveat::Survivor);
        }
        let is_full = self.is_full();
        let Survey { mut reversals, mut stops, .. } = self.survey;
        reversals.sort_unstable();
        reversals.dedup();
        stops.retain(|site| !self.stops.contains(site));
        Chart { reversals, stops, is_full, ..self.choices.chart }
    }
}
