//! The sampled accesses that are waiting for a second one.

use core::ptr;
use core::sync::atomic::Ordering::Relaxed;

use fastrand::Rng;

use super::hardware::{self, Target, Watchpoints};
use super::sys::Errno;
use super::thread::Thread;
use crate::budget::Class;

/// The software check has no registers to run out of.
const SOFTWARE_SLOTS: usize = 64;

/// After this many hits that are no race, a watch costs more than it is worth. The first is the
/// sampled access itself.
const IDLE_HITS: u8 = 4;

/// An access that a thread is about to make, or has just made.
#[derive(Clone, Copy)]
pub struct Access {
    /// Valid while a watch holds it: see [`Thread::enrol`].
    pub thread: &'static Thread,
    pub site: usize,
    pub address: usize,
    pub size: usize,
    pub writes: bool,
}

impl Access {
    fn overlaps(&self, other: &Self) -> bool {
        other.address.wrapping_sub(self.address) < self.size
            || self.address.wrapping_sub(other.address) < other.size
    }

    fn covers(&self, address: usize, length: usize) -> bool {
        self.address <= address && address + length <= self.address + self.size
    }

    fn conflicts_with(&self, other: &Self) -> bool {
        !ptr::eq(self.thread, other.thread) && (self.writes || other.writes)
    }

    /// An aligned part of the access, as large as a watchpoint can be. A neighbour's bytes are
    /// never in it.
    fn target(&self, random: &mut Rng) -> Target {
        let place = |length: usize| {
            let first = self.address.next_multiple_of(length);
            let count = (self.address + self.size).saturating_sub(first) / length;
            (count > 0).then_some((first, length, count))
        };
        let (first, length, count) =
            [8, 4, 2].into_iter().find_map(place).unwrap_or((self.address, 1, self.size));
        Target { address: first + length * random.usize(..count), length, reads_too: self.writes }
    }
}

/// When all slots are taken, an access with a lower rank displaces one with a higher.
pub type Rank = (Class, usize);

#[derive(Clone, Copy)]
pub struct Watch {
    pub access: Access,
    /// Its thread's clock at the access.
    pub clock: u64,
    pub expires: u64,
    /// The function whose return ends it, or 0 if its thread is held.
    pub outermost: usize,
    pub rank: Rank,
    pub idle_hits: u8,
}

impl Watch {
    fn is_live(&self, now: u64) -> bool {
        now < self.expires && self.access.thread.clock.load(Relaxed) == self.clock
    }
}

pub struct Watches {
    slots: [Option<Watch>; SOFTWARE_SLOTS],
    /// Each of the first slots has a watchpoint, which may stay enabled after its watch has ended.
    hardware: Option<Watchpoints>,
}

impl Watches {
    pub fn new(hardware: Option<Watchpoints>) -> Self {
        Self { slots: [None; SOFTWARE_SLOTS], hardware }
    }

    pub fn are_in_hardware(&self) -> bool {
        self.hardware.is_some()
    }

    fn capacity(&self) -> usize {
        if self.are_in_hardware() { hardware::COUNT } else { SOFTWARE_SLOTS }
    }

    fn live(&self, now: u64) -> impl Iterator<Item = (usize, &Watch)> {
        let slots = self.slots[..self.capacity()].iter().enumerate();
        slots.filter_map(move |(slot, watch)| {
            Some((slot, watch.as_ref().filter(|w| w.is_live(now))?))
        })
    }

    /// The slot that `access` would get, if any.
    pub fn slot_for(&self, access: &Access, rank: Rank, now: u64) -> Option<usize> {
        let is_same = |watch: &Watch| {
            ptr::eq(watch.access.thread, access.thread) && watch.access.address == access.address
        };
        if let Some((slot, same)) = self.live(now).find(|(_, watch)| is_same(watch)) {
            // A write conflicts with more than the read before it.
            return (access.writes && !same.access.writes).then_some(slot);
        }
        let is_free = |&slot: &usize| self.slots[slot].is_none_or(|watch| !watch.is_live(now));
        (0..self.capacity()).find(is_free).or_else(|| {
            let (slot, last) = self.live(now).max_by_key(|(_, watch)| watch.rank)?;
            (rank < last.rank && last.outermost != 0).then_some(slot)
        })
    }

    /// Puts `watch` in force. An error means that the hardware is lost, and the software check has
    /// taken over.
    pub fn set(&mut self, slot: usize, watch: Watch, random: &mut Rng) -> Result<(), Errno> {
        self.slots[slot] = Some(watch);
        let Some(hardware) = &mut self.hardware else { return Ok(()) };
        match hardware.aim(slot, watch.access.target(random)) {
            // No address of the program's: the access is about to fault.
            Err(Errno(libc::EINVAL)) | Ok(()) => Ok(()),
            Err(errno) => {
                (0..hardware::COUNT).for_each(|slot| hardware.disable(slot));
                self.hardware = None;
                Err(errno)
            }
        }
    }

    /// The site of a watched access that races with `second`. Its watch ends.
    pub fn race_with(&mut self, second: &Access, now: u64) -> Option<usize> {
        self.take(now, |first| first.conflicts_with(second) && first.overlaps(second))
    }

    /// Like [`Self::race_with`], for an access that is known only to have fired a watchpoint at its
    /// `address`. It may have touched any byte of the watchpoint, so the first access must cover all.
    pub fn race_with_hit(&mut self, second: &Access, now: u64) -> Option<usize> {
        let length = self.hardware.as_ref()?.widest_at(second.address);
        self.take(now, |first| first.conflicts_with(second) && first.covers(second.address, length))
    }

    fn take(&mut self, now: u64, races: impl Fn(&Access) -> bool) -> Option<usize> {
        let (slot, first) = self.live(now).find(|(_, watch)| races(&watch.access))?;
        let site = first.access.site;
        self.end(slot);
        Some(site)
    }

    /// Notes that a watchpoint has fired for no race. Gives the class that is to pay for it.
    pub fn idle_hit(&mut self, slot: usize, now: u64) -> Class {
        let class = self.slots[slot].map_or(Class::Hot, |watch| watch.rank.0);
        match &mut self.slots[slot] {
            Some(watch) if watch.is_live(now) && watch.idle_hits + 1 < IDLE_HITS => {
                watch.idle_hits += 1;
            }
            _ => self.end(slot),
        }
        class
    }

    /// Ends the watches that `is_over` picks, and tells how many of them were live.
    pub fn end_where(&mut self, now: u64, is_over: impl Fn(&Watch) -> bool) -> u64 {
        let ended = self.slots.iter_mut().filter_map(|slot| slot.take_if(|watch| is_over(watch)));
        ended.filter(|watch| watch.is_live(now)).count() as u64
    }

    /// Frees the slots of the watches that have ended or expired.
    pub fn tidy(&mut self, now: u64) {
        for slot in 0..self.capacity() {
            if self.slots[slot].is_none_or(|watch| !watch.is_live(now)) {
                self.end(slot);
            }
        }
    }

    fn end(&mut self, slot: usize) {
        self.slots[slot] = None;
        if let Some(hardware) = &mut self.hardware {
            hardware.disable(slot);
        }
    }
}
