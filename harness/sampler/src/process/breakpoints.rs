//! Which instructions have a breakpoint.
//!
//! A breakpoint fires once and is taken out, so the instruction then runs as it was compiled. An
//! access waits in a pool until there is time for it again. One that never runs keeps its breakpoint
//! for nothing, and so rarely run code is caught the first time.

use fastrand::Rng;

use super::image::Image;
use super::sys::{self, Errno};
use crate::budget::Class;
use crate::table::Kind;

/// An access that takes this many rounds to reach its breakpoint is rare.
const RARE_AFTER: u32 = 4;

/// How often the software check lets one access fire in a sweep.
const FIRINGS_IN_A_SWEEP: u8 = 4;

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    /// In a pool.
    Waiting,
    Planted,
    /// Just fired, in no pool, and to be planted again once its thread has passed it.
    Passing,
    /// Never to be planted again.
    Retired,
}

#[derive(Clone, Copy)]
struct History {
    state: State,
    /// How often it has fired in this sweep.
    firings: u8,
    watches: u16,
    /// The round of its last planting, or 0 if that was its first.
    planted_in: u32,
}

/// Indices of sites. No site is in a pool twice, so there is always room.
struct Pool {
    sites: &'static mut [u32],
    length: usize,
}

impl Pool {
    fn new(capacity: usize) -> Result<Self, Errno> {
        Ok(Self { sites: sys::filled(0, capacity)?, length: 0 })
    }

    fn push(&mut self, site: usize) {
        self.sites[self.length] = site as u32;
        self.length += 1;
    }

    fn draw(&mut self, random: &mut Rng) -> Option<usize> {
        self.length = self.length.checked_sub(1)?;
        self.sites.swap(random.usize(..=self.length), self.length);
        Some(self.sites[self.length] as usize)
    }
}

/// A pool of accesses.
#[derive(Clone, Copy)]
pub enum Source {
    /// The accesses that have never been planted.
    Fresh,
    Fired(Class),
}

pub struct Breakpoints {
    image: &'static Image,
    histories: &'static mut [History],
    fresh: Pool,
    /// The accesses that have fired, by class.
    fired: [Pool; 2],
    /// The unhooked synchronisation that has no breakpoint now.
    unguarded: Pool,
    random: Rng,
    round: u32,
}

impl Breakpoints {
    pub fn new(image: &'static Image) -> Result<Self, Errno> {
        let count = |kind| image.sites.iter().filter(|site| site.kind == kind).count();
        let accesses = count(Kind::ACCESS);
        let history = History { state: State::Waiting, firings: 0, watches: 0, planted_in: 0 };
        let mut new = Self {
            image,
            histories: sys::filled(history, image.sites.len())?,
            fresh: Pool::new(accesses)?,
            fired: [Pool::new(accesses)?, Pool::new(accesses)?],
            unguarded: Pool::new(count(Kind::UNHOOKED) + count(Kind::FOREIGN))?,
            random: Rng::with_seed(sys::random()),
            round: 1,
        };
        for (index, site) in image.sites.iter().enumerate() {
            match site.kind {
                Kind::ACCESS => new.fresh.push(index),
                Kind::UNHOOKED | Kind::FOREIGN => new.unguarded.push(index),
                _ => {}
            }
        }
        Ok(new)
    }

    pub fn next_round(&mut self) {
        self.round = self.round.wrapping_add(1).max(1);
    }

    /// Plants up to `count` accesses, chosen at random.
    pub fn plant(&mut self, source: Source, count: usize) {
        for _ in 0..count {
            let (pool, planted_in) = match source {
                Source::Fresh => (&mut self.fresh, 0),
                Source::Fired(class) => (&mut self.fired[class as usize], self.round),
            };
            let Some(index) = pool.draw(&mut self.random) else { return };
            let history = &mut self.histories[index];
            *history = History { state: State::Planted, firings: 0, planted_in, ..*history };
            self.image.plant(&self.image.sites[index]);
        }
    }

    /// Notes that an access has fired, and gives its class. None if another thread was first.
    pub fn fire(&mut self, index: usize) -> Option<Class> {
        let history = &mut self.histories[index];
        if history.state != State::Planted {
            return None;
        }
        history.state = State::Passing;
        history.firings += 1;
        let waited = self.round.wrapping_sub(history.planted_in);
        let is_rare = history.firings == 1 && (history.planted_in == 0 || waited >= RARE_AFTER);
        Some(if is_rare { Class::Rare } else { Class::Hot })
    }

    /// Puts an access that has fired into its pool.
    pub fn shelve(&mut self, index: usize, class: Class) {
        self.histories[index].state = State::Waiting;
        self.fired[class as usize].push(index);
    }

    pub fn retire(&mut self, index: usize) {
        self.histories[index].state = State::Retired;
    }

    /// Plants a shelved access again, so that another thread can meet it in the same sweep. It
    /// must be the last that went into the hot pool, or nearly so.
    pub fn repeat(&mut self, index: usize) {
        let (history, pool) = (&mut self.histories[index], &mut self.fired[Class::Hot as usize]);
        let mut latest = (0..pool.length).rev().take(16);
        if history.firings < FIRINGS_IN_A_SWEEP
            && let Some(place) = latest.find(|&place| pool.sites[place] as usize == index)
        {
            pool.length -= 1;
            pool.sites.swap(place, pool.length);
            history.state = State::Planted;
            self.image.plant(&self.image.sites[index]);
        }
    }

    /// How many watches the access has had.
    pub fn watches(&self, index: usize) -> u16 {
        self.histories[index].watches
    }

    pub fn count_watch(&mut self, index: usize) {
        self.histories[index].watches = self.histories[index].watches.saturating_add(1);
    }

    /// Plants every way to synchronise without a hook: all that the table lists, and the exits of
    /// the function that starts at `outermost`. They stay until they fire.
    pub fn guard(&mut self, outermost: usize) {
        let image = self.image;
        while let Some(index) = self.unguarded.draw(&mut self.random) {
            self.histories[index].state = State::Planted;
            image.plant(&image.sites[index]);
        }
        let later = image.sites[image.first_from(outermost)..].iter();
        (later.filter(|site| site.kind == Kind::EXIT))
            .take_while(|exit| image.bias + exit.displacement as usize == outermost)
            .for_each(|exit| image.plant(exit));
    }

    /// Notes that unhooked synchronisation has fired.
    pub fn unguard(&mut self, index: usize) {
        if self.histories[index].state == State::Planted {
            self.histories[index].state = State::Waiting;
            self.unguarded.push(index);
        }
    }
}
