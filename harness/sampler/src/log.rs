//! The log's format: one record to a line, of ASCII words.
//!
//! ```text
//! racefuzz-sample 1 RUN start MODE RATE WINDOW CHECKSUM racefuzz-sample 1 RUN watch
//! hardware|software REFUSAL CHECKSUM racefuzz-sample 1 RUN race COUNT ADDRESS read|write FILE:LINE
//! ADDRESS read|write FILE:LINE CHECKSUM racefuzz-sample 1 RUN total SAMPLES CUT CHECKSUM
//! racefuzz-sample 1 RUN stop REASON CHECKSUM
//! ```
//!
//! A record is appended by one `write`, and makes sense without any other. `RUN` is random for each
//! process. Counts are totals so far, so a lost or repeated record distorts nothing. File names are
//! percent-encoded.

/// The first word of every record.
pub const MARKER: &str = "racefuzz-sample";

/// The second word: the version of the format.
pub const VERSION: u32 = 1;

/// The last word, in hexadecimal: FNV-1a of the words before it, each with one space after it.
pub fn checksum(bytes: &[u8]) -> u32 {
    const_fnv1a_hash::fnv1a_hash_32(bytes, None)
}

/// The values of `REFUSAL` that are not the `errno` of `perf_event_open`.
pub mod refusal {
    /// The kernel was not asked, or agreed.
    pub const NONE: i32 = 0;
    /// The kernel is older than 5.18, and would kill a thread that hits a watchpoint with signals
    /// blocked.
    pub const OLD_KERNEL: i32 = -1;
    /// The kernel agreed, but a watchpoint does not fire.
    pub const SILENT: i32 = -2;
    /// Moving a watchpoint failed later on.
    pub const LOST: i32 = -3;
}

/// The values of `REASON`.
pub mod reason {
    /// The program made a timer whose callback runs with every signal blocked.
    pub const TIMER_THREAD: &str = "timer-thread";
    /// The sampler ran into a breakpoint of its own, in a function of libc that the program defines.
    pub const REENTERED: &str = "reentered";
    /// There was no memory or no thread for the sampler.
    pub const RESOURCES: &str = "resources";
}
