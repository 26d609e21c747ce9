//! How a search knows its own runs when their outcomes arrive.

use std::collections::VecDeque;

/// A note for each run that has been planned and not yet heard of, by the run's number.
pub struct Pending<T>(VecDeque<(u64, T)>);

impl<T> Default for Pending<T> {
    fn default() -> Self {
        Self(VecDeque::new())
    }
}

impl<T> Pending<T> {
    /// Keeps `note` for `run`, which must come after all the others.
    pub fn push(&mut self, run: u64, note: T) {
        self.0.push_back((run, note));
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The note for `run`, if it has one. Notes for earlier runs are dropped: those runs were lost.
    pub fn take(&mut self, run: u64) -> Option<T> {
        while self.0.pop_front_if(|(number, _)| *number < run).is_some() {}
        self.0.pop_front_if(|(number, _)| *number == run).map(|(_, note)| note)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn neither_a_lost_run_nor_that_of_another_search_gets_a_later_note() {
        let mut pending = Pending::default();
        [(2, 'a'), (3, 'b'), (5, 'c')].into_iter().for_each(|(run, note)| pending.push(run, note));
        assert_eq!([1, 3, 4, 5].map(|run| pending.take(run)), [None, Some('b'), None, Some('c')]);
    }
}
