//! A task panics, and nobody looks.

use rustc_hash::FxHashMap;

use super::terms::Key;
use crate::engine::ActorId;
use crate::run::{Panic, Run};

#[derive(Default)]
pub(in crate::run) struct Panics {
    /// The latest task to have had each key. A task's result outlives its future.
    tasks: FxHashMap<Key, ActorId>,
    /// The panics that have ended tasks, and that nobody has looked at.
    unseen: Vec<Panic>,
    /// How many of those came before the test's last wait. The others may only follow from its end,
    /// as when a task sends to a receiver that has been dropped.
    timely: usize,
}

impl Panics {
    pub(super) fn spawned(&mut self, key: Key, task: ActorId) {
        self.tasks.insert(key, task);
    }

    pub(super) fn test_goes_on(&mut self) {
        self.timely = self.unseen.len();
    }

    pub fn has_late(&self) -> bool {
        self.unseen.len() > self.timely
    }

    pub fn take_unseen(&mut self) -> Vec<Panic> {
        self.unseen.truncate(self.timely);
        std::mem::take(&mut self.unseen)
    }
}

impl Run {
    /// Notes that `panic` ends the task in which it began.
    pub fn fail_task(&mut self, panic: Panic) {
        self.tasks.panics.unseen.push(panic);
    }

    /// Notes that the program has taken the result of the task with this `key`.
    pub fn join_task(&mut self, key: Key) {
        let panics = &mut self.tasks.panics;
        let task = panics.tasks.remove(&key);
        if let Some(index) = panics.unseen.iter().position(|panic| Some(panic.at.0) == task) {
            panics.unseen.remove(index);
            panics.timely -= usize::from(index < panics.timely);
        }
    }
}
