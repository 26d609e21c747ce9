//! Capturing what the program prints.

use super::call::Call;
use crate::mode::Mode;
use crate::os::procfs;
use crate::state::with;
use crate::step::exit_program;

/// What libtest prints for a test that has passed. It then only prints a summary and exits with 0,
/// which would be a quarter of a short run. Should it print anything else, it runs to its end.
const PASSED: &[u8] = b".";

/// Whether `call` writes to the standard output or standard error that the program began with.
#[inline]
pub fn is_captured(call: &Call) -> bool {
    matches!(call.int(0), 1 | 2)
        && !with(|runtime| runtime.process.redirected[call.int(0) as usize - 1])
}

/// Serves `dup2` and `dup3`. A program may point its output at a pipe or a file, to read it back.
pub fn redirect(call: &Call) -> isize {
    let result = call.perform();
    if let descriptor @ (1 | 2) = result {
        let is_readable = |path: &[u8]| path != b"/dev/null";
        let redirected = !is_captured(call) && is_readable(&procfs::path_of(call.int(0)));
        with(|runtime| runtime.process.redirected[descriptor as usize - 1] = redirected);
    }
    result
}

/// Serves `close` and `close_range`. The next descriptor that is opened takes the place of an
/// output.
pub fn close(call: &Call) -> isize {
    let (first, result) = (call.args[0] as u32, call.perform());
    let last = if call.number == libc::SYS_close { first } else { call.args[1] as u32 };
    let is_only_marked = call.number == libc::SYS_close_range && call.int(2) != 0;
    for output in (1..=2).filter(|it| result == 0 && !is_only_marked && (first..=last).contains(it))
    {
        with(|runtime| runtime.process.redirected[output as usize - 1] = true);
    }
    result
}

/// Serves `write` and `writev` on standard output and standard error.
pub fn write(call: &Call) -> isize {
    for (bytes, _) in call.buffers() {
        // A bad pointer should fault here, and not while the runtime is borrowed.
        std::hint::black_box((bytes.first().copied(), bytes.last().copied()));
        if Mode::now() == Mode::Harness && bytes == PASSED {
            exit_program(call.place.statement, 0);
        }
        with(|runtime| match Mode::now() {
            Mode::Harness => runtime.process.verdict.append(bytes),
            _ => runtime.process.output.append(bytes),
        });
    }
    call.buffers().map(|(_, length)| length as isize).sum()
}
