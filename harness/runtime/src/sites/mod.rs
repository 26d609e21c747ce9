//! From return addresses to statements.

mod libraries;

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use racefuzz_core::plan::Plan;
use racefuzz_core::symbols::{Marker, Origin, Role, Site, SiteInfo, Statement};

use self::libraries::Rules;
use crate::arch::{Cursor, Frame, Rule};
use crate::hot::{BOOKKEEPING, HOT, MARKED};

/// How many frames are searched for the user's code.
const MAX_DEPTH: usize = 48;

/// In an entry of [`Sites::table`]: a candidate of the current plan names the site. The bits below
/// [`BOOKKEEPING`] are an index into `infos`.
const WATCHED: u8 = 0x80;

/// Whether a plain access at a site with this marker must leave the fast path, for its hook to see
/// the marker.
fn matters_at_access(marker: Marker) -> bool {
    use Marker::*;
    matches!(
        marker,
        Executor | AsyncStart | RandomNumber | Hashing | FirstBuckets | LaterBuckets | Catch
    )
}

/// What is known of each place in the executable.
pub struct Sites {
    /// The load address.
    pub base: usize,
    /// For each byte up to the end of the code, an index into `infos` with its flags.
    table: Vec<u8>,
    infos: [SiteInfo; BOOKKEEPING as usize],
    /// In ascending order.
    markers: Vec<(Site, Marker)>,
    /// The entries of [`HOT`]'s filter for the accesses whose markers matter to the hooks.
    marked: Vec<usize>,
    watches_markers: bool,
    rules: Rules,
    /// Whether every statement gets its calling context, or only those that a candidate names.
    /// Walking the stack is a fifth of a step's cost, and only traces and reports need it.
    pub needs_context: bool,
}

impl Sites {
    /// The table for an executable that is loaded at `image`.
    pub fn new(
        image: Range<usize>,
        known: &[(Site, SiteInfo)],
        markers: Vec<(Site, Marker)>,
    ) -> Self {
        let mut table = vec![0; image.len()];
        let mut infos = [SiteInfo::default(); BOOKKEEPING as usize];
        let mut distinct = 1;
        for &(site, info) in known {
            let index = infos[..distinct].iter().position(|seen| *seen == info).unwrap_or(distinct);
            distinct = distinct.max(index + 1);
            infos[index] = info;
            if let Some(entry) = table.get_mut(site.0 as usize) {
                *entry = index as u8 | if info.role == Role::Bookkeeping { BOOKKEEPING } else { 0 };
            }
        }
        HOT.image_start.store(image.start, Relaxed);
        HOT.image_length.store(image.len(), Relaxed);
        HOT.site_table.store((table.as_ptr() as usize).wrapping_sub(image.start), Relaxed);
        let wanted = markers.iter().filter(|(_, marker)| matters_at_access(*marker));
        let entry =
            |(site, _): &(Site, Marker)| (image.start + site.0 as usize) % HOT.watched.len();
        let marked = wanted.map(entry).collect::<BTreeSet<_>>().into_iter().collect();
        let (base, rules) = (image.start, Rules::new());
        Self {
            base,
            table,
            infos,
            markers,
            marked,
            watches_markers: false,
            rules,
            needs_context: true,
        }
    }

    fn entry(&self, address: usize) -> Option<u8> {
        self.table.get(address.wrapping_sub(self.base)).copied()
    }

    /// What is known of the call that returns to `address`. None outside the executable.
    pub fn info(&self, address: usize) -> Option<SiteInfo> {
        self.entry(address).map(|entry| self.infos[usize::from(entry % BOOKKEEPING)])
    }

    /// What the call that left `frame` is for.
    pub fn role(&self, frame: &Frame) -> Role {
        self.info(frame.return_address).unwrap_or_default().role
    }

    /// Whether the call that left `frame` is bookkeeping, or is made by `std` on behalf of some.
    pub fn is_in_bookkeeping(&self, frame: &Frame) -> bool {
        let callers =
            std::iter::successors(Some(frame.cursor()), |it| it.caller(Rule::FRAME_POINTER));
        let mut calls = callers.take(MAX_DEPTH).map_while(|it| self.info(it.address));
        let decides =
            |info: &SiteInfo| info.role == Role::Bookkeeping || info.origin != Origin::Std;
        calls.find(decides).is_some_and(|info| info.role == Role::Bookkeeping)
    }

    /// Whether one of the calls that have led to `frame` has `marker`, with only `std`'s own in between.
    pub fn is_called_by_std_at(&self, frame: &Frame, marker: Marker) -> bool {
        let calls = std::iter::successors(Some(frame.cursor()), |&cursor| self.caller(cursor));
        let decides = |call: &Cursor| {
            self.marker(call.address) == Some(marker)
                || self.info(call.address).is_none_or(|info| info.origin != Origin::Std)
        };
        let call = calls.take(MAX_DEPTH).find(decides);
        call.is_some_and(|call| self.marker(call.address) == Some(marker))
    }

    /// Whether a candidate names the call that left `frame`.
    pub fn is_watched(&self, frame: &Frame) -> bool {
        self.entry(frame.return_address).is_some_and(|entry| entry & WATCHED != 0)
    }

    /// Marks the sites that `plan` names, or takes the marks off again.
    pub fn set_watched(&mut self, plan: &Plan, watched: bool) {
        for site in plan.sites() {
            if let Some(entry) = self.table.get_mut(site.0 as usize) {
                *entry = *entry & !WATCHED | if watched { WATCHED } else { 0 };
                let address = self.base + site.0 as usize;
                let filter = &HOT.watched[address % HOT.watched.len()];
                filter.store(filter.load(Relaxed) & MARKED | u8::from(watched), Relaxed);
            }
        }
    }

    /// Takes the accesses that have markers off the fast path, or puts them back. That changes only
    /// a run's speed.
    pub fn watch_markers(&mut self, watches: bool) {
        if std::mem::replace(&mut self.watches_markers, watches) == watches {
            return;
        }
        for entry in self.marked.iter().map(|&index| &HOT.watched[index]) {
            entry.store(entry.load(Relaxed) & !MARKED | if watches { MARKED } else { 0 }, Relaxed);
        }
    }

    /// The marker of the call that returns to `address`.
    pub fn marker(&self, address: usize) -> Option<Marker> {
        self.marker_of(Site(address.wrapping_sub(self.base).try_into().ok()?))
    }

    pub fn marker_of(&self, site: Site) -> Option<Marker> {
        let index = self.markers.binary_search_by_key(&site, |&(site, _)| site).ok()?;
        Some(self.markers[index].1)
    }

    /// The marker of each call on the running fiber's stack, from `start` outward.
    pub fn markers_from(&self, start: Cursor) -> impl Iterator<Item = Option<Marker>> {
        let calls = std::iter::successors(Some(start), |&cursor| self.caller(cursor));
        calls.map(|cursor| self.marker(cursor.address))
    }

    #[inline(always)]
    fn caller(&self, cursor: Cursor) -> Option<Cursor> {
        let is_in_executable = self.entry(cursor.address).is_some();
        cursor.caller(if is_in_executable {
            Rule::FRAME_POINTER
        } else {
            self.rules.at(cursor.address)
        })
    }

    /// The statement that made the call that left `frame`.
    #[inline(always)]
    pub fn statement(&self, frame: &Frame) -> Statement {
        match self.entry(frame.return_address) {
            Some(entry) if entry & WATCHED == 0 && !self.needs_context => {
                let site = Site((frame.return_address - self.base) as u32);
                Statement { site, ..Statement::default() }
            }
            _ => self.statement_in_context(frame),
        }
    }

    /// The statement that made the call that left `frame`, with its calling context in any run.
    #[inline(never)]
    pub fn statement_in_context(&self, frame: &Frame) -> Statement {
        self.walk(frame.cursor())
    }

    /// The statement that called the function which left `frame`.
    pub fn statement_of_caller(&self, frame: &Frame) -> Statement {
        self.caller(frame.cursor()).map(|cursor| self.walk(cursor)).unwrap_or_default()
    }

    /// The statement at `cursor`, which is a frame of the running fiber.
    #[inline]
    pub fn walk(&self, mut cursor: Cursor) -> Statement {
        let mut statement = Statement::default();
        for _ in 0..MAX_DEPTH {
            if let Some(SiteInfo { origin, .. }) = self.info(cursor.address) {
                let site = Site((cursor.address - self.base) as u32);
                if statement.via == Site::NONE && origin != Origin::Std {
                    statement.via = site;
                }
                if statement.site == Site::NONE {
                    statement.site = site;
                } else if origin == Origin::User {
                    statement.caller = site;
                    break;
                }
            }
            let Some(caller) = self.caller(cursor) else { break };
            cursor = caller;
        }
        statement
    }
}
