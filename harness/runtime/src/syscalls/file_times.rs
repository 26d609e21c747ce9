//! The times of files, in virtual time.
//!
//! The kernel stamps files with the real date, which the program would compare with the virtual
//! one. Each time of a file that the program is shown is therefore translated. A change that the
//! run makes is noted as it happens, since the real clock is too coarse to tell afterwards. A
//! change that the run has not seen, such as a child's, is taken to have happened when the run
//! first learns of it.

use super::call::Call;
use super::paths::{self, PathArgument};
use super::{leftovers, limits, time};
use crate::os::clock;
use crate::os::files::{FileId, Status};
use crate::os::model::files::{Date, Stamp, TimeKind};
use crate::state::with;

const SECOND: Date = 1_000_000_000;

/// Real dates from this long before a run's first date on are squeezed into that span, so that
/// files from before the run keep their order and none is from the future.
const SQUEEZED_SPAN: Date = 24 * 3600 * SECOND;

/// How many times shorter the squeezed dates become, so that a century fits into the span.
const SQUEEZE: Date = 36_525;

const ALL: &[TimeKind] =
    &[TimeKind::Access, TimeKind::Modification, TimeKind::Change, TimeKind::Birth];
const WRITTEN: &[TimeKind] = &[TimeKind::Modification, TimeKind::Change];

fn now() -> Date {
    time::date().into()
}

fn note(file: FileId, kind: TimeKind, stamp: Stamp) {
    with(|runtime| runtime.process.run.file_times.stamps.insert((file, kind), stamp));
}

/// The virtual date for the `real` one that `file` has.
fn shown(file: FileId, kind: TimeKind, real: Date) -> Date {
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
        _ if real < started || real > clock::read_real(libc::CLOCK_REALTIME).into() => real,
        _ => {
            note(file, kind, Stamp { real, shown: now() });
            now()
        }
    }
}

/// The status of the file which `call` names by `argument`.
fn status_of(call: &Call, argument: PathArgument) -> Option<Status> {
    let follows = match call.number {
        libc::SYS_utimensat => call.int(3) & libc::AT_SYMLINK_NOFOLLOW == 0,
        libc::SYS_truncate | libc::SYS_fchmodat => true,
        _ => paths::open_flags(call).is_some(),
    };
    let flags = if follows { 0 } else { libc::AT_SYMLINK_NOFOLLOW };
    Status::of(argument.folder(call), call.c_string(argument.index), flags)
}

fn timestamp(status: &mut Status, kind: TimeKind) -> &mut libc::statx_timestamp {
    match kind {
        TimeKind::Access => &mut status.0.stx_atime,
        TimeKind::Modification => &mut status.0.stx_mtime,
        TimeKind::Change => &mut status.0.stx_ctime,
        TimeKind::Birth => &mut status.0.stx_btime,
    }
}

fn date(mut status: Status, kind: TimeKind) -> Date {
    let time = timestamp(&mut status, kind);
    Date::from(time.tv_sec) * SECOND + Date::from(time.tv_nsec)
}

/// Notes that these times have just been set to the present.
fn touch(status: Status, kinds: &[TimeKind]) {
    for &kind in kinds {
        note(status.id(), kind, Stamp { real: date(status, kind), shown: now() });
    }
}

/// Has `perform` serve `call`, notes the times that this sets, and translates those that it tells.
pub fn around(call: &Call, perform: impl FnOnce() -> isize) -> isize {
    with(|runtime| runtime.process.run.file_times.begin());
    let mut before = [None; 2];
    for (slot, argument) in before.iter_mut().zip(paths::changed(call)) {
        *slot = status_of(call, argument).map(|status| status.id());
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
    let status = status_of(call, argument);
    if status.map(|status| status.id()) != was {
        Status::of(argument.folder(call), &argument.parent(call), 0)
            .into_iter()
            .for_each(|it| touch(it, WRITTEN));
    }
    let Some(status) = status else { return };
    if was.is_none() {
        leftovers::note_file(call, argument, status.id());
    }
    limits::note_size(&status, None);
    match call.number {
        libc::SYS_utimensat => note_given_times(call, status),
        libc::SYS_truncate => touch(status, WRITTEN),
        libc::SYS_linkat | libc::SYS_renameat | libc::SYS_renameat2 | libc::SYS_fchmodat => {
            touch(status, &[TimeKind::Change])
        }
        _ if was.is_none() => touch(status, ALL),
        _ if paths::open_flags(call).is_some_and(|flags| flags & libc::O_TRUNC != 0) => {
            touch(status, WRITTEN)
        }
        _ => {}
    }
}

/// A time that the program has given reads back as it is.
fn note_given_times(call: &Call, status: Status) {
    let given = call.pointee::<[libc::timespec; 2]>(2).copied();
    for (index, kind) in [TimeKind::Access, TimeKind::Modification].into_iter().enumerate() {
        match given.map_or(libc::UTIME_NOW, |times| times[index].tv_nsec) {
            libc::UTIME_OMIT => {}
            libc::UTIME_NOW => touch(status, &[kind]),
            _ => note(
                status.id(),
                kind,
                Stamp { real: date(status, kind), shown: date(status, kind) },
            ),
        }
    }
    touch(status, &[TimeKind::Change]);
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
        SYS_fchmod => (call.int(0), &[TimeKind::Change][..]),
        SYS_memfd_create => (result as c_int, ALL),
        _ if paths::open_flags(call).is_some_and(|flags| flags & O_TMPFILE == O_TMPFILE) => {
            (result as c_int, ALL)
        }
        _ => return,
    };
    if let Some(status) = Status::of_open(descriptor).filter(|status| status.kind() == S_IFREG) {
        touch(status, kinds);
        limits::note_size(&status, Some((call, descriptor)));
    }
}

fn translate_answer(call: &Call) {
    let split = |date: Date| (date.div_euclid(SECOND) as i64, date.rem_euclid(SECOND) as i64);
    let index = match call.number {
        libc::SYS_fstat => 1,
        libc::SYS_newfstatat => 2,
        libc::SYS_statx => {
            let Some(answer) = call.pointee::<libc::statx>(4) else { return };
            let mut status = Status(*answer);
            for &kind in ALL {
                let (seconds, nanos) = split(shown(status.id(), kind, date(status, kind)));
                let time = timestamp(&mut status, kind);
                (time.tv_sec, time.tv_nsec) = (seconds, nanos as u32);
            }
            return *answer = status.0;
        }
        _ => return,
    };
    let Some(answer) = call.pointee::<libc::stat>(index) else { return };
    for (kind, seconds, nanos) in [
        (TimeKind::Access, &mut answer.st_atime, &mut answer.st_atime_nsec),
        (TimeKind::Modification, &mut answer.st_mtime, &mut answer.st_mtime_nsec),
        (TimeKind::Change, &mut answer.st_ctime, &mut answer.st_ctime_nsec),
    ] {
        let real = Date::from(*seconds) * SECOND + Date::from(*nanos);
        (*seconds, *nanos) = split(shown((answer.st_dev, answer.st_ino), kind, real));
    }
}
