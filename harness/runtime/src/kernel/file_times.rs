//! The times of files, in virtual time.
//!
//! The kernel stamps files with the real date, which the program would compare with the virtual one.
//! So each time that it is shown is translated. A change that the run makes is noted as it happens,
//! since the real clock is too coarse to tell afterwards. A change that it has not seen, such as a
//! child's, is taken to have happened when the run first learns of it.

use std::ffi::{CStr, c_int};

use rustc_hash::FxHashMap;

use super::call::pointer;
use super::paths::{self, PathArgument};
use super::{Call, leftovers, limits, time};
use crate::state::with;
use crate::sys;

/// Nanoseconds since 1970. Files may be older than that, or very far in the future.
type Date = i128;

const SECOND: Date = 1_000_000_000;

/// Real dates from this long before a run's first date on are squeezed into that span, so that files
/// from before the run keep their order and none is from the future.
const SQUEEZED_SPAN: Date = 24 * 3600 * SECOND;

/// A century fits.
const SQUEEZE: Date = 36_525;

/// A device and an inode.
type FileId = (libc::dev_t, u64);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Kind {
    Access,
    Modification,
    Change,
    Birth,
}

const ALL: &[Kind] = &[Kind::Access, Kind::Modification, Kind::Change, Kind::Birth];
const WRITTEN: &[Kind] = &[Kind::Modification, Kind::Change];

#[derive(Clone, Copy)]
struct Stamp {
    real: Date,
    shown: Date,
}

/// What a run has been shown, or would be.
#[derive(Default)]
pub struct FileTimes {
    stamps: FxHashMap<(FileId, Kind), Stamp>,
    /// The real date at the run's first call that could change a file.
    started: Option<Date>,
}

impl FileTimes {
    /// Notes that files may be changed from now on.
    pub fn begin(&mut self) {
        // This is the clock by which they are stamped.
        self.started.get_or_insert_with(|| real_date(libc::CLOCK_REALTIME_COARSE));
    }
}

fn real_date(clock: libc::clockid_t) -> Date {
    time::read_real(clock).into()
}

fn now() -> Date {
    time::date().into()
}

fn note(file: FileId, kind: Kind, stamp: Stamp) {
    with(|runtime| runtime.process.run.file_times.stamps.insert((file, kind), stamp));
}

/// The virtual date for the `real` one that `file` has.
fn shown(file: FileId, kind: Kind, real: Date) -> Date {
    let (noted, started) = with(|runtime| {
        let times = &runtime.process.run.file_times;
        (times.stamps.get(&(file, kind)).copied(), times.started.unwrap_or(Date::MAX))
    });
    let squeezed_from = Date::from(time::FIRST_DATE) - SQUEEZED_SPAN;
    match noted {
        Some(stamp) if stamp.real == real => stamp.shown,
        _ if real < started && real > squeezed_from => {
            squeezed_from + (real - squeezed_from) / SQUEEZE
        }
        _ if real < started || real > real_date(libc::CLOCK_REALTIME) => real,
        _ => {
            note(file, kind, Stamp { real, shown: now() });
            now()
        }
    }
}

/// What the kernel knows of a file.
#[derive(Clone, Copy)]
pub struct Status(pub libc::statx);

impl Status {
    /// That of the file at `path` within `folder`, or of `folder` itself if the path is empty.
    pub fn of(folder: c_int, path: &CStr, flags: c_int) -> Option<Self> {
        let (flags, wanted) =
            (flags | libc::AT_EMPTY_PATH, libc::STATX_BASIC_STATS | libc::STATX_BTIME);
        // SAFETY: it is plain data, which outlives the call, and the path is a C string.
        unsafe {
            let mut status: libc::statx = std::mem::zeroed();
            let args = [
                folder as usize,
                path.as_ptr() as usize,
                flags as usize,
                wanted as usize,
                pointer(&mut status),
            ];
            (sys::syscall(libc::SYS_statx, args) == 0).then_some(Self(status))
        }
    }

    /// That of the file which `call` names by `argument`.
    fn named(call: &Call, argument: PathArgument) -> Option<Self> {
        let follows = match call.number {
            libc::SYS_utimensat => call.int(3) & libc::AT_SYMLINK_NOFOLLOW == 0,
            libc::SYS_truncate | libc::SYS_chmod | libc::SYS_fchmodat => true,
            _ => paths::open_flags(call).is_some(),
        };
        let flags = if follows { 0 } else { libc::AT_SYMLINK_NOFOLLOW };
        Self::of(argument.folder(call), call.c_string(argument.index), flags)
    }

    pub fn id(&self) -> FileId {
        (libc::makedev(self.0.stx_dev_major, self.0.stx_dev_minor), self.0.stx_ino)
    }

    /// Its `S_IFMT` bits.
    pub fn kind(&self) -> libc::mode_t {
        libc::mode_t::from(self.0.stx_mode) & libc::S_IFMT
    }

    fn time(&mut self, kind: Kind) -> &mut libc::statx_timestamp {
        match kind {
            Kind::Access => &mut self.0.stx_atime,
            Kind::Modification => &mut self.0.stx_mtime,
            Kind::Change => &mut self.0.stx_ctime,
            Kind::Birth => &mut self.0.stx_btime,
        }
    }

    fn date(mut self, kind: Kind) -> Date {
        let time = self.time(kind);
        Date::from(time.tv_sec) * SECOND + Date::from(time.tv_nsec)
    }

    /// Notes that these times have just been set to the present.
    fn touch(self, kinds: &[Kind]) {
        for &kind in kinds {
            note(self.id(), kind, Stamp { real: self.date(kind), shown: now() });
        }
    }
}

/// Has `perform` serve `call`, notes the times that this sets, and translates those that it tells.
pub fn around(call: &Call, perform: impl FnOnce() -> isize) -> isize {
    with(|runtime| runtime.process.run.file_times.begin());
    let mut before = [None; 2];
    for (slot, argument) in before.iter_mut().zip(paths::changed(call)) {
        *slot = Status::named(call, argument).map(|status| status.id());
    }
    let result = perform();
    if result >= 0 {
        paths::changed(call).zip(before).for_each(|(argument, was)| note_path(call, argument, was));
        note_descriptor(call, result);
        translate_answer(call);
    }
    result
}

/// Notes what `call` has done to the file at `argument`, which `was` there before.
fn note_path(call: &Call, argument: PathArgument, was: Option<FileId>) {
    let status = Status::named(call, argument);
    if status.map(|status| status.id()) != was {
        Status::of(argument.folder(call), &argument.parent(call), 0)
            .iter()
            .for_each(|it| it.touch(WRITTEN));
    }
    let Some(status) = status else { return };
    if was.is_none() {
        leftovers::note_file(call, argument, status.id());
    }
    limits::note_size(&status, None);
    match call.number {
        libc::SYS_utimensat => note_given_times(call, status),
        libc::SYS_truncate => status.touch(WRITTEN),
        libc::SYS_link
        | libc::SYS_linkat
        | libc::SYS_rename
        | libc::SYS_renameat
        | libc::SYS_renameat2
        | libc::SYS_chmod
        | libc::SYS_fchmodat => status.touch(&[Kind::Change]),
        _ if was.is_none() => status.touch(ALL),
        _ if paths::open_flags(call).is_some_and(|flags| flags & libc::O_TRUNC != 0) => {
            status.touch(WRITTEN)
        }
        _ => {}
    }
}

/// A time that the program has given reads back as it is.
fn note_given_times(call: &Call, status: Status) {
    let given = call.pointee::<[libc::timespec; 2]>(2).copied();
    for (index, kind) in [Kind::Access, Kind::Modification].into_iter().enumerate() {
        match given.map_or(libc::UTIME_NOW, |times| times[index].tv_nsec) {
            libc::UTIME_OMIT => {}
            libc::UTIME_NOW => status.touch(&[kind]),
            _ => {
                note(status.id(), kind, Stamp { real: status.date(kind), shown: status.date(kind) })
            }
        }
    }
    status.touch(&[Kind::Change]);
}

/// Notes what `call`, which has given `result`, has done to a file through its descriptor.
#[expect(non_upper_case_globals, reason = "the names are libc's")]
fn note_descriptor(call: &Call, result: isize) {
    use libc::*;
    let (descriptor, kinds) = match call.number {
        SYS_write | SYS_writev | SYS_pwrite64 | SYS_pwritev | SYS_pwritev2 | SYS_sendfile
            if result > 0 =>
        {
            (call.int(0), WRITTEN)
        }
        SYS_copy_file_range | SYS_splice if result > 0 => (call.int(2), WRITTEN),
        SYS_ftruncate | SYS_fallocate => (call.int(0), WRITTEN),
        SYS_fchmod => (call.int(0), &[Kind::Change][..]),
        SYS_memfd_create => (result as c_int, ALL),
        _ if paths::open_flags(call).is_some_and(|flags| flags & O_TMPFILE == O_TMPFILE) => {
            (result as c_int, ALL)
        }
        _ => return,
    };
    if let Some(status) = Status::of(descriptor, c"", 0).filter(|status| status.kind() == S_IFREG) {
        status.touch(kinds);
        limits::note_size(&status, Some((call, descriptor)));
    }
}

fn translate_answer(call: &Call) {
    let split = |date: Date| (date.div_euclid(SECOND) as i64, date.rem_euclid(SECOND) as i64);
    let index = match call.number {
        libc::SYS_stat | libc::SYS_lstat | libc::SYS_fstat => 1,
        libc::SYS_newfstatat => 2,
        libc::SYS_statx => {
            let Some(answer) = call.pointee::<libc::statx>(4) else { return };
            let mut status = Status(*answer);
            for &kind in ALL {
                let (seconds, nanos) = split(shown(status.id(), kind, status.date(kind)));
                (status.time(kind).tv_sec, status.time(kind).tv_nsec) = (seconds, nanos as u32);
            }
            return *answer = status.0;
        }
        _ => return,
    };
    let Some(answer) = call.pointee::<libc::stat>(index) else { return };
    for (kind, seconds, nanos) in [
        (Kind::Access, &mut answer.st_atime, &mut answer.st_atime_nsec),
        (Kind::Modification, &mut answer.st_mtime, &mut answer.st_mtime_nsec),
        (Kind::Change, &mut answer.st_ctime, &mut answer.st_ctime_nsec),
    ] {
        let real = Date::from(*seconds) * SECOND + Date::from(*nanos);
        (*seconds, *nanos) = split(shown((answer.st_dev, answer.st_ino), kind, real));
    }
}
