//! The program's own process and threads in `/proc`, under the ids that it knows them by.
//!
//! Paths and listings are translated to and from those of the [`proxies`]. The text
//! of the files is the kernel's, with the real ids.

use std::ffi::CString;

use libc::pid_t;
use racefuzz_core::engine::ActorId;

use super::call::Call;
use super::{paths, proxies};
use crate::os::files::FolderEntry;
use crate::os::{procfs, sys};
use crate::state::with;

/// Serves a call that looks up a path in the program's own part of `/proc`. None for any other.
pub fn look_up(call: &Call) -> Option<isize> {
    let argument = paths::looked_up(call)?;
    let given = call.string(argument.index);
    let is_in_proc = with(|runtime| {
        runtime.process.run.uses_procfs |= given.starts_with(b"/proc");
        runtime.process.run.uses_procfs
    });
    if !is_in_proc || given.is_empty() {
        return None;
    }
    let own = || OwnPath::parse(&String::from_utf8(argument.absolute(call)).ok()?);
    // The update may move the run, and leave behind whatever is allocated at that moment.
    if own()?.shows_threads() {
        proxies::update();
    }
    let path = own()?.real()?;
    Some(call.with(argument.index, path.as_ptr() as usize).perform())
}

/// A path below the folder of the program's process, or below that of one of its threads.
struct OwnPath {
    thread: Option<ActorId>,
    rest: String,
}

impl OwnPath {
    fn parse(path: &str) -> Option<Self> {
        let split = |path| str::split_once(path, '/').unwrap_or((path, ""));
        let thread_named =
            |name: &str| with(|it| it.process.threads.with_either_id(name.parse().ok()?));
        let (owner, rest) = split(path.strip_prefix("/proc/")?);
        let (main, current) = with(|runtime| (runtime.process.threads.main, runtime.current));
        let owner = match owner {
            // These two are links, and the call may be about the link itself.
            "self" | "thread-self" if !path.ends_with('/') && rest.is_empty() => return None,
            "self" => main,
            "thread-self" => return Some(Self { thread: Some(current), rest: rest.into() }),
            id => thread_named(id)?,
        };
        let in_task = rest.strip_prefix("task/").map(split);
        Some(match in_task.and_then(|(name, rest)| Some((thread_named(name)?, rest))) {
            Some((thread, rest)) => Self { thread: Some(thread), rest: rest.into() },
            None => Self { thread: (owner != main).then_some(owner), rest: rest.into() },
        })
    }

    fn shows_threads(&self) -> bool {
        self.thread.is_some()
            || matches!(self.rest.split('/').next(), Some("task" | "stat" | "status"))
    }

    fn real(&self) -> Option<CString> {
        let task = match self.thread {
            Some(thread) => format!("task/{}/", with(|it| it.process.threads.real_id(thread))?),
            None => String::new(),
        };
        CString::new(format!("/proc/self/{task}{}", self.rest)).ok()
    }
}

/// Serves `getdents64` on the folder of the program's threads. None for any other folder.
pub fn list_threads(call: &Call) -> Option<isize> {
    let is_theirs = with(|runtime| runtime.process.run.uses_procfs)
        && procfs::path_of(call.int(0)) == format!("/proc/{}/task", sys::process_id()).as_bytes();
    if !is_theirs {
        return None;
    }
    proxies::update();
    // The ids that the program knows are longer, so room is left for the entries to grow.
    let room = call.args[2] as u32 as usize;
    let result = call.with(2, room / 2).perform();
    let Ok(length) = usize::try_from(result) else { return Some(result) };
    let known_id = |real: pid_t| {
        with(|runtime| {
            let threads = &runtime.process.threads;
            threads.with_real_id(real).map(|thread| threads.id_of(thread))
        })
    };
    let mut listing = Vec::new();
    for entry in FolderEntry::all(call.slice(1, length)) {
        let id = entry.name().to_str().ok().and_then(|name| known_id(name.parse().ok()?));
        let name = id.map_or_else(|| entry.name().to_bytes().to_vec(), |id| id.to_string().into());
        listing.extend(entry.renamed(&name));
    }
    call.slice(1, listing.len()).copy_from_slice(&listing);
    Some(listing.len() as isize)
}
