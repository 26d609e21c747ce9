//! What the program prints.

use super::{Call, folders};
use crate::hooks::exit_program;
use crate::state::{Mode, with};

/// How much of a run's output is kept. The end matters most, since a panic's message is there.
const KEPT: usize = 256 << 10;

/// What libtest prints for a test that has passed. It then only prints a summary and exits with 0,
/// which would be a quarter of a short run. Should it print anything else, it runs to its end.
const PASSED: &[u8] = b".";

/// The end of a stream of bytes.
#[derive(Default)]
pub struct Output {
    kept: Vec<u8>,
    /// How many came before those.
    dropped: usize,
}

impl Output {
    /// How many bytes have been written.
    pub fn position(&self) -> usize {
        self.dropped + self.kept.len()
    }

    /// Where the byte at `position` is in [`Self::kept`]; 0 if it has been dropped.
    pub fn offset(&self, position: usize) -> usize {
        position.saturating_sub(self.dropped)
    }

    pub fn kept(&self) -> &[u8] {
        &self.kept
    }

    pub fn clear(&mut self) {
        self.kept.clear();
        self.dropped = 0;
    }

    fn append(&mut self, bytes: &[u8]) {
        let skipped = bytes.len().saturating_sub(KEPT);
        self.kept.extend_from_slice(&bytes[skipped..]);
        let excess = if self.kept.len() > 2 * KEPT { self.kept.len() - KEPT } else { 0 };
        self.kept.drain(..excess);
        self.dropped += skipped + excess;
    }
}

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
        let redirected = !is_captured(call) && is_readable(&folders::path_of(call.int(0)));
        with(|runtime| runtime.process.redirected[descriptor as usize - 1] = redirected);
    }
    result
}

/// Serves `close` and `close_range`. The next descriptor that is opened takes the place of an output.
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
