//! The waits and weak exchanges of a run that could end spuriously, and the one that does.

use super::Chart;
use crate::engine::ThreadId;
use crate::run::Act;

/// How often in a row the operation ends spuriously. A loop that gives up sooner is no retry.
const RETRIES: u32 = 16;

/// For how many steps its thread runs alone, so that what it waits for stays as it is.
const STEPS_ALONE: u32 = 4096;

pub struct Spurious {
    /// The number of the operation that ends spuriously, if any does.
    planned: Option<u32>,
    /// How many such operations there have been.
    count: u32,
    retrying: Option<Retrying>,
}

/// A thread whose operations on one object end spuriously.
struct Retrying {
    thread: ThreadId,
    object: u64,
    retries: u32,
    steps: u32,
}

impl Spurious {
    pub fn new(planned: Option<u32>) -> Self {
        Self { planned, count: 0, retrying: None }
    }

    /// Hears of an operation that could end spuriously, and says whether it does.
    pub fn occurs(&mut self, (thread, op): Act, chart: &mut Chart) -> bool {
        let number = self.count;
        self.count = self.count.saturating_add(1);
        if self.planned == Some(number) {
            self.retrying = Some(Retrying { thread, object: op.address, retries: 0, steps: 0 });
            return true;
        }
        let is_retry = |it: &&mut Retrying| (it.thread, it.object) == (thread, op.address);
        if let Some(retrying) = self.retrying.as_mut().filter(is_retry) {
            retrying.retries += 1;
            chart.has_retried = retrying.retries == RETRIES;
            return self.retrying.take_if(|_| chart.has_retried).is_none();
        }
        let is_same =
            |(_, known): &(u32, Act)| known.0 == thread && known.1.statement == op.statement;
        if !chart.may_be_spurious.iter().any(is_same) {
            chart.may_be_spurious.push((number, (thread, op)));
        }
        false
    }

    /// Whether `thread` takes the next step too, since it has yet to show that it retries.
    pub fn keeps_turn(&mut self, thread: ThreadId) -> bool {
        self.retrying.as_mut().filter(|it| it.thread == thread).is_some_and(|retrying| {
            retrying.steps += 1;
            retrying.steps < STEPS_ALONE
        })
    }
}
