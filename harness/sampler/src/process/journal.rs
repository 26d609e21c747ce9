//! Writes the [log].

use core::fmt::{self, Write};

use super::program::Program;
use super::sys::{self, Errno, Text};
use crate::log::{self, MARKER, VERSION};
use crate::settings::Settings;

/// Room for two locations of the longest path, with every byte encoded.
const LONGEST_RECORD: usize = 32 * 1024;

/// How many pairs of sites are counted. Any further pair is written each time that it races.
const PAIRS: usize = 4096;

/// Counts are written after this many nanoseconds, and then ever more seldom.
const FIRST_INTERVAL: u64 = 100_000_000;
const LONGEST_INTERVAL: u64 = 60_000_000_000;

#[derive(Clone, Copy, Default)]
struct Pair {
    sites: [u32; 2],
    count: u64,
    written: u64,
}

/// One process's records, and the counts behind them.
pub struct Journal {
    program: &'static Program,
    run: u64,
    buffer: &'static mut [u8],
    pairs: &'static mut [Pair],
    known_pairs: usize,
    /// How many accesses have been watched.
    pub samples: u64,
    /// How many of those watches were ended by code without hooks.
    pub cut: u64,
    written_samples: u64,
    interval: u64,
    due: u64,
}

impl Journal {
    pub fn new(program: &'static Program) -> Result<Self, Errno> {
        Ok(Self {
            program,
            run: program.run ^ (sys::pid() ^ program.pid) as u64,
            buffer: sys::filled(0, LONGEST_RECORD)?,
            pairs: sys::filled(Pair::default(), PAIRS)?,
            known_pairs: 0,
            samples: 0,
            cut: 0,
            written_samples: 0,
            interval: FIRST_INTERVAL,
            due: sys::now() + FIRST_INTERVAL,
        })
    }

    pub fn start(&mut self, settings: Settings) {
        let (rate, window) = (settings.rate.per_million, settings.window().micros);
        self.record(format_args!("start {} {rate}ppm {window}us", settings.mode.name()));
    }

    /// Logs that the hardware watches from now on or, given a `refusal`, the software check.
    pub fn watch(&mut self, refusal: Option<i32>) {
        match refusal {
            None => self.record(format_args!("watch hardware {}", log::refusal::NONE)),
            Some(refusal) => self.record(format_args!("watch software {refusal}")),
        }
    }

    pub fn stop(&mut self, reason: &str) {
        self.record(format_args!("stop {reason}"));
    }

    /// Counts a race. A new pair of sites is written at once, before the race can crash the program.
    pub fn race(&mut self, first: usize, second: usize) {
        let sites = [first.min(second) as u32, first.max(second) as u32];
        let known = &mut self.pairs[..self.known_pairs];
        if let Some(pair) = known.iter_mut().find(|pair| pair.sites == sites) {
            pair.count += 1;
            return;
        }
        let pair = Pair { sites, count: 1, written: 1 };
        if let Some(place) = self.pairs.get_mut(self.known_pairs) {
            *place = pair;
            self.known_pairs += 1;
        }
        self.write_pair(pair);
    }

    pub fn flush_if_due(&mut self, now: u64) {
        if now >= self.due {
            self.interval = (self.interval * 2).min(LONGEST_INTERVAL);
            self.due = now + self.interval;
            self.flush();
        }
    }

    /// Writes the counts that have changed.
    pub fn flush(&mut self) {
        for index in 0..self.known_pairs {
            let pair = self.pairs[index];
            if pair.written != pair.count {
                self.pairs[index].written = pair.count;
                self.write_pair(pair);
            }
        }
        let Self { samples, cut, .. } = *self;
        if self.written_samples != samples {
            self.written_samples = samples;
            self.record(format_args!("total {samples} {cut}"));
        }
    }

    fn write_pair(&mut self, pair: Pair) {
        let image = &self.program.image;
        let [first, second] = pair.sites.map(|index| {
            let site = &image.sites[index as usize];
            let access = if site.writes == 0 { "read" } else { "write" };
            fmt::from_fn(move |f| write!(f, "{:x} {access} {}", site.address, image.location(site)))
        });
        self.record(format_args!("race {} {first} {second}", pair.count));
    }

    fn record(&mut self, words: fmt::Arguments<'_>) {
        let mut text = Text::new(self.buffer);
        let written =
            write!(text, "{MARKER} {VERSION} {:016x} {words} ", self.run).and_then(|()| {
                let checksum = log::checksum(text.bytes());
                writeln!(text, "{checksum:08x}")
            });
        if written.is_ok() {
            self.program.log.append(text.bytes());
        }
    }
}
