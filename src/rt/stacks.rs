//! Call stacks, which give a site its function and the line of the user's that led there.
//!
//! A run that takes stacks only collects return addresses. Debug info is read after its end, since
//! that can take longer than the watchdog waits, and more stack than a virtual thread has.
//!
//! Walking a fiber's stack is safe. corosensei's unwind tables link its base to the executor's
//! stack, which stands still in the call that resumed the fiber.

use std::ffi::c_void;
use std::path::Path;

use racefuzz_core::symbols::{Frame, Origin, Site, SiteInfo, Statement, Symbols};
use rustc_hash::FxHashMap;

use super::sites::{self, Locations};

/// How many of a stack's innermost frames are kept.
const DEPTH: usize = 128;

/// The most stacks that one run takes. Each costs tens of microseconds.
const MOST_WALKS: u32 = 50_000;

/// Return addresses, innermost first.
type Stack = Vec<*mut c_void>;

/// The stacks of one run.
#[derive(Default)]
pub struct Stacks {
    /// Whether a site needs a stack each time that it is passed.
    needs_caller: FxHashMap<Site, bool>,
    /// Each stack at each site, with the [`Statement::caller`] that stands for it.
    callers: FxHashMap<(Site, Stack), Site>,
    latest_caller: u32,
    walks: u32,
}

impl Stacks {
    /// Notes the calling thread's stack at `site`, and gives its statement's caller.
    ///
    /// Reports show a caller only outside the user's code. Within it, one stack is enough to name
    /// the site's function.
    #[cold]
    pub fn take(&mut self, site: Site) -> Site {
        let is_new = !self.needs_caller.contains_key(&site);
        let needs_caller = *self.needs_caller.entry(site).or_insert_with(|| {
            sites::frame(site).is_some_and(|it| it.origin != Origin::User && !is_in(&it, ""))
        });
        if !(is_new || needs_caller && self.walks < MOST_WALKS) {
            return Site::NONE;
        }
        self.walks += 1;
        let mut stack = Stack::new();
        backtrace::trace(|frame| {
            stack.push(frame.ip());
            stack.len() < DEPTH
        });
        *self.callers.entry((site, stack)).or_insert_with(|| match needs_caller {
            true => next_caller(site, &mut self.latest_caller),
            false => Site::NONE,
        })
    }

    /// Looks the stacks up in the debug info. Where there is none, nothing is learned.
    pub fn resolve(self) -> StackSymbols {
        let (mut symbols, root) = (StackSymbols::default(), sites::workspace_root());
        let mut resolved = FxHashMap::default();
        for ((site, stack), caller) in self.callers {
            let Some(own) = sites::frame(site).filter(|it| !is_in(it, "")) else {
                continue;
            };
            // The frames beyond the thread's first belong to the executor.
            let frames = (stack.into_iter())
                .flat_map(|ip| resolved.entry(ip).or_insert_with(|| frames_at(ip, &root)).clone())
                .take_while(|frame| !is_in(frame, "rt/context"));
            // A tail call leaves the site no frame of its own, but its caller still has one.
            for frame in frames {
                if frame.line == own.line && frame.file == own.file {
                    symbols.functions.entry(site).or_insert(frame.function);
                } else if caller != Site::NONE && frame.origin == Origin::User && frame.line > 0 {
                    symbols.callers.insert(caller, frame);
                    break;
                }
            }
        }
        symbols
    }
}

/// An unused site for a caller of `site`, above those of source locations.
///
/// Plans name a statement by its key, which has one byte of a hash of the caller. Only a site that
/// leaves that byte as it is will do, so that a plan gives the same run with stacks as without.
fn next_caller(site: Site, latest: &mut u32) -> Site {
    let plain = sites::statement(site);
    loop {
        *latest += 1;
        let caller = Site((1 << sites::SITE_BITS) + *latest);
        if (Statement { caller, ..plain }).key() == plain.key() {
            return caller;
        }
    }
}

/// Whether `frame` is in this `folder` of the library's `src`.
fn is_in(frame: &Frame, folder: &str) -> bool {
    let own = sites::frame_at(file!(), 0, 0).file;
    frame.file.starts_with(&own.replace("rt/stacks.rs", folder))
}

/// The Rust functions, perhaps inlined, that a return address is in. The innermost comes first.
/// The C library may have debug info where the test has none, and must not pass for the user's code.
fn frames_at(address: *mut c_void, workspace: &Path) -> Vec<Frame> {
    let mut frames = Vec::new();
    backtrace::resolve(address, |symbol| {
        if let (Some(name), Some(path), Some(line)) =
            (symbol.name(), symbol.filename(), symbol.lineno())
            && path.extension() == Some("rs".as_ref())
        {
            // Debug info has whole paths, where cargo names the workspace's files from its root.
            let file = path.strip_prefix(workspace).unwrap_or(path).to_string_lossy();
            let frame = sites::frame_at(&file, line, symbol.colno().unwrap_or(0));
            frames.push(Frame { function: format!("{name:#}"), path: Some(path.into()), ..frame });
        }
    });
    frames
}

/// [`Locations`], with what one run's stacks add to them.
#[derive(Default)]
pub struct StackSymbols {
    functions: FxHashMap<Site, String>,
    callers: FxHashMap<Site, Frame>,
}

impl StackSymbols {
    /// Whether the stacks have added nothing, as in a build without debug info.
    pub fn is_empty(&self) -> bool {
        self.functions.is_empty() && self.callers.is_empty()
    }
}

impl Symbols for StackSymbols {
    fn info(&self, site: Site) -> SiteInfo {
        match self.callers.get(&site) {
            Some(frame) => SiteInfo { origin: frame.origin, ..SiteInfo::default() },
            None => Locations.info(site),
        }
    }

    fn frames(&self, site: Site) -> Vec<Frame> {
        let function = self.functions.get(&site).cloned().unwrap_or_default();
        let named = |frame| Frame { function: function.clone(), ..frame };
        let own = Locations.frames(site).into_iter().map(named);
        own.chain(self.callers.get(&site).cloned()).collect()
    }

    fn lines(&self) -> Vec<(String, Vec<u32>)> {
        Locations.lines()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn callers_differ_and_leave_the_key_alone() {
        let (site, mut latest) = (Site(0x0123_4566), 0);
        let callers = [(); 3].map(|()| next_caller(site, &mut latest));
        assert!(callers.is_sorted_by(|a, b| a < b));
        for caller in callers {
            let plain = sites::statement(site);
            assert_eq!(Statement { caller, ..plain }.key(), plain.key());
        }
    }
}
