//! From return addresses to statements.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use racefuzz::plan::Plan;
use racefuzz::symbols::{Origin, Role, Site, SiteInfo, Statement};

use crate::layout::same_slot;
use crate::stub::Frame;

/// How many frames are searched for the user's code.
const MAX_DEPTH: usize = 48;

/// In an entry of [`Sites::table`]: a candidate of the current plan names the site.
const WATCHED: u8 = 0x80;

/// The bounds of the executable's code, for callers that cannot borrow the runtime.
static IMAGE: [AtomicUsize; 2] = [const { AtomicUsize::new(0) }; 2];

/// Whether `address` is in the executable's code.
pub fn in_executable(address: usize) -> bool {
    (IMAGE[0].load(Relaxed)..IMAGE[1].load(Relaxed)).contains(&address)
}

/// What is known of each place in the executable.
pub struct Sites {
    /// The load address.
    base: usize,
    /// For each byte up to the end of the code, an index into `infos`, and [`WATCHED`].
    table: Vec<u8>,
    infos: [SiteInfo; WATCHED as usize],
}

impl Sites {
    /// The table for an executable that is loaded at `image`.
    pub fn new(image: Range<usize>, known: &[(Site, SiteInfo)]) -> Self {
        IMAGE[0].store(image.start, Relaxed);
        IMAGE[1].store(image.end, Relaxed);
        let mut table = vec![0; image.len()];
        let mut infos = [SiteInfo::default(); WATCHED as usize];
        let mut distinct = 1;
        for &(site, info) in known {
            let index = infos[..distinct].iter().position(|seen| *seen == info).unwrap_or(distinct);
            distinct = distinct.max(index + 1);
            infos[index] = info;
            if let Some(entry) = table.get_mut(site.0 as usize) {
                *entry = index as u8;
            }
        }
        Self { base: image.start, table, infos }
    }

    fn entry(&self, address: usize) -> Option<u8> {
        self.table.get(address.wrapping_sub(self.base)).copied()
    }

    fn info(&self, address: usize) -> Option<SiteInfo> {
        self.entry(address).map(|entry| self.infos[usize::from(entry & !WATCHED)])
    }

    /// What the call that left `frame` is for.
    pub fn role(&self, frame: &Frame) -> Role {
        self.info(frame.return_address).unwrap_or_default().role
    }

    /// Whether a candidate names the call that left `frame`.
    pub fn is_watched(&self, frame: &Frame) -> bool {
        self.entry(frame.return_address).is_some_and(|entry| entry & WATCHED != 0)
    }

    /// Marks the sites that `plan` names, or takes the marks off again.
    pub fn set_watched(&mut self, plan: &Plan, watched: bool) {
        let steps = plan.candidates.iter().flat_map(|candidate| &candidate.steps);
        for statement in steps.flat_map(|step| &step.statements) {
            if let Some(entry) = self.table.get_mut(statement.site.0 as usize) {
                *entry = *entry & !WATCHED | if watched { WATCHED } else { 0 };
            }
        }
    }

    /// The statement that made the call that left `frame`.
    pub fn statement(&self, frame: &Frame) -> Statement {
        self.walk(frame.return_address, frame.frame_pointer, frame.state())
    }

    /// The statement at `address`, given the frame and stack pointers of the running fiber.
    pub fn walk(&self, mut address: usize, mut frame: usize, mut floor: usize) -> Statement {
        let mut statement = Statement::default();
        for _ in 0..MAX_DEPTH {
            if let Some(SiteInfo { origin, .. }) = self.info(address) {
                let site = Site((address - self.base) as u32);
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
            // Code without frame pointers may keep anything in that register.
            if frame < floor
                || !same_slot(frame.wrapping_add(16), floor)
                || !frame.is_multiple_of(8)
            {
                break;
            }
            floor = frame + 16;
            // SAFETY: a slot is mapped from its stack pointer up to its end.
            [frame, address] = unsafe { (frame as *const [usize; 2]).read() };
        }
        statement
    }
}
