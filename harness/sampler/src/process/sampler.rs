//! The decisions: which access is watched, what is a race, and how much to plant.

use core::ptr;
use core::sync::atomic::Ordering::Relaxed;

use fastrand::Rng;

use super::breakpoints::{Breakpoints, Source};
use super::hardware::Watchpoints;
use super::journal::Journal;
use super::program::Program;
use super::sys;
use super::thread::Thread;
use super::watches::{Access, Rank, Watch, Watches};
use crate::budget::{Budget, Class};
use crate::log::refusal;
use crate::settings::{self, Mode};
use crate::table::Kind;

/// About what one watch costs in all, in nanoseconds. It only sets how many breakpoints are planted
/// at a time; the budget is charged what they really take.
const WATCH_COST: i64 = 25_000;

/// How many accesses are planted for the first time at the start, and then in each round. This
/// bounds what a large program pays before the budget has a say.
const FRESH_AT_START: usize = 32_768;
const FRESH_IN_A_ROUND: usize = 256;

/// How many hot accesses the software check plants at a time.
const SWEEP: usize = 1024;

/// A rare access that has had this many watches leaves half of the account to those with fewer.
const WELL_WATCHED: u16 = 16;

/// A delay is so dear that the first access of a burst would always take all the credit. So a
/// delay is certain only while there is credit for this many.
const DELAYS_IN_RESERVE: u64 = 16;

pub struct Sampler {
    program: &'static Program,
    breakpoints: Breakpoints,
    watches: Watches,
    pub budget: Budget,
    journal: Journal,
    random: Rng,
}

/// What came of a breakpoint on an access.
pub struct Decision {
    /// The account that pays.
    pub class: Class,
    /// Present if the access should be watched.
    pub rank: Option<Rank>,
}

impl Sampler {
    pub fn new(program: &'static Program, mut journal: Journal, breakpoints: Breakpoints) -> Self {
        let hardware = match program.settings.watch {
            settings::Watch::Auto => Watchpoints::open(),
            settings::Watch::Software => Err(refusal::NONE),
        };
        journal.watch(hardware.as_ref().err().copied());
        Self {
            program,
            breakpoints,
            watches: Watches::new(hardware.ok()),
            budget: Budget::new(program.settings.rate, sys::moment()),
            journal,
            random: Rng::with_seed(sys::random()),
        }
    }

    pub fn begin(&mut self) {
        self.breakpoints.plant(Source::Fresh, FRESH_AT_START);
    }

    /// The periodic work: ends old watches, and plants what there is time for.
    pub fn round(&mut self, now: u64) {
        self.watches.tidy(now);
        self.breakpoints.next_round();
        self.journal.flush_if_due(now);
        let affordable = |class| (self.budget.credit(class) + WATCH_COST - 1).max(0) / WATCH_COST;
        let [rare, hot] = [Class::Rare, Class::Hot].map(|class| affordable(class) as usize);
        if rare > 0 {
            self.breakpoints.plant(Source::Fired(Class::Rare), rare);
            self.breakpoints.plant(Source::Fresh, FRESH_IN_A_ROUND);
        }
        // In software both accesses must meet a breakpoint, so they are planted all together.
        let sweeps = hot > 0 && !self.watches.are_in_hardware();
        self.breakpoints.plant(Source::Fired(Class::Hot), if sweeps { SWEEP } else { hot });
    }

    /// A thread has met the breakpoint of an access. `is_private` if the access is to the thread's
    /// own stack frame.
    pub fn on_breakpoint(&mut self, access: &Access, is_private: bool, now: u64) -> Decision {
        if let Some(first) = self.watches.race_with(access, now) {
            self.journal.race(first, access.site);
        }
        let Some(class) = self.breakpoints.fire(access.site) else {
            return Decision { class: Class::Hot, rank: None };
        };
        if is_private {
            self.breakpoints.retire(access.site);
            return Decision { class, rank: None };
        }
        self.breakpoints.shelve(access.site, class);
        if !self.watches.are_in_hardware()
            && let Some(passed) =
                access.thread.last_site.replace(access.site as u32 + 1).checked_sub(1)
            && passed as usize != access.site
        {
            self.breakpoints.repeat(passed as usize);
        }

        // A random rank gives each access of a burst the same chance, wherever in it it comes.
        let watches = self.breakpoints.watches(access.site);
        let rank = (class, (usize::from(watches) + 1) * self.random.usize(..1 << 16));
        let is_wanted = !self.program.image.is_constant(access.address)
            && self.can_afford(class, watches)
            && self.watches.slot_for(access, rank, now).is_some();
        Decision { class, rank: is_wanted.then_some(rank) }
    }

    fn can_afford(&mut self, class: Class, watches: u16) -> bool {
        let credit = self.budget.credit(class);
        let reserve = self.budget.limit(class) * i64::from(watches.min(WELL_WATCHED))
            / i64::from(2 * WELL_WATCHED);
        match (self.program.settings.mode, class) {
            // The budget was asked when it was planted.
            (Mode::Clock, Class::Hot) => true,
            (Mode::Clock, Class::Rare) => credit > reserve,
            (Mode::Collide, Class::Hot) => credit > 0,
            (Mode::Collide, Class::Rare) => {
                let plenty = DELAYS_IN_RESERVE * self.window();
                credit - reserve > self.random.u64(..plenty) as i64
            }
        }
    }

    /// How long a watch lasts, in nanoseconds.
    pub fn window(&self) -> u64 {
        u64::from(self.program.settings.window().micros) * 1000
    }

    /// Watches an access that its thread is about to make. `outermost` is as in [`Watch`].
    pub fn watch(&mut self, access: Access, rank: Rank, outermost: usize, now: u64) -> bool {
        let Some(slot) = self.watches.slot_for(&access, rank, now) else { return false };
        if outermost != 0 {
            self.breakpoints.guard(outermost);
        }
        let (clock, expires) = (access.thread.clock.load(Relaxed), now + self.window());
        let watch = Watch { access, clock, expires, outermost, rank, idle_hits: 0 };
        if self.watches.set(slot, watch, &mut self.random).is_err() {
            self.journal.watch(Some(refusal::LOST));
        }
        self.breakpoints.count_watch(access.site);
        self.journal.samples += 1;
        // A rare access may not come again, so its partner is looked for now, on credit.
        let has_credit = self.budget.credit(Class::Hot) > -self.budget.limit(Class::Rare);
        if rank.0 == Class::Rare && has_credit && !self.watches.are_in_hardware() {
            self.breakpoints.plant(Source::Fired(Class::Hot), SWEEP);
        }
        true
    }

    /// A watchpoint has fired, for `access` if the instruction is a plain one that the table has.
    /// Gives the account that pays.
    pub fn on_watchpoint(&mut self, slot: usize, access: Option<Access>, now: u64) -> Class {
        if let Some(second) = access
            && let Some(first) = self.watches.race_with_hit(&second, now)
        {
            self.journal.race(first, second.site);
            return Class::Hot;
        }
        self.watches.idle_hit(slot, now)
    }

    /// A thread is about to synchronise unseen, and the breakpoint that told us is coming out. From
    /// then on any thread could pass there, so all the watches that rely on it end.
    pub fn unguard(&mut self, index: usize, now: u64) {
        let image = &self.program.image;
        let site = &image.sites[index];
        if site.kind == Kind::EXIT {
            let function = image.bias + site.displacement as usize;
            self.watches.end_where(now, |watch| watch.outermost == function);
        } else {
            self.breakpoints.unguard(index);
            self.journal.cut += self.watches.end_where(now, |watch| watch.outermost != 0);
        }
    }

    /// Ends the watches of `thread`.
    pub fn forget(&mut self, thread: &Thread) {
        let now = sys::now();
        self.watches.end_where(now, |watch| ptr::eq(watch.access.thread, thread));
        self.watches.tidy(now);
    }

    pub fn flush(&mut self) {
        self.journal.flush();
    }

    pub fn end(&mut self) {
        self.watches.tidy(u64::MAX);
        self.flush();
    }
}
