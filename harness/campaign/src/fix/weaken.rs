//! The weakest orderings that pass a test, by a greedy walk down from all `SeqCst`.
//!
//! `SeqCst` is the costliest ordering, so as few operations as possible keep it. Then as few as
//! possible acquire and release, and last each of those does only one of the two if that will do. In the
//! result, no one ordering can be weakened. Each step lowers ever shorter ranges at once, as in delta
//! debugging, so that `k` changes among `n` operations take about `k log n` tests.

use racefuzz_core::engine::Ordering::{self, AcqRel, Acquire, Relaxed, Release, SeqCst};

use super::operations::Orderings;

/// The weakest orderings that `suffice`, given that all `SeqCst` do. `order` has the index of every
/// operation. Where there is a choice, those that come first in it are changed.
pub fn weakest<E>(
    order: &[usize],
    suffice: &mut dyn FnMut(&[Ordering]) -> Result<bool, E>,
) -> Result<Orderings, E> {
    let mut best = vec![SeqCst; order.len()];
    for (from, to) in [(SeqCst, AcqRel), (AcqRel, Relaxed), (AcqRel, Acquire), (AcqRel, Release)] {
        let open: Vec<_> = order.iter().copied().filter(|&index| best[index] == from).collect();
        lower(&mut best, &open, to, suffice)?;
    }
    Ok(best)
}

/// Gives as many of the `open` operations as possible the ordering `to`, the last ones first.
fn lower<E>(
    best: &mut Orderings,
    open: &[usize],
    to: Ordering,
    suffice: &mut dyn FnMut(&[Ordering]) -> Result<bool, E>,
) -> Result<(), E> {
    if open.is_empty() {
        return Ok(());
    }
    let mut lowered = best.clone();
    open.iter().for_each(|&index| lowered[index] = to);
    if suffice(&lowered)? {
        *best = lowered;
    } else if open.len() > 1 {
        let (first, last) = open.split_at(open.len() / 2);
        lower(best, last, to, suffice)?;
        lower(best, first, to, suffice)?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The changes among 200 operations that `suffice`, and how many tests it took to find them.
    fn changes(suffice: impl Fn(&[Ordering]) -> bool) -> (Vec<(usize, Ordering)>, u32) {
        let (order, mut tests) = (Vec::from_iter(0..200), 0);
        let found = weakest::<()>(&order, &mut |orderings| {
            tests += 1;
            Ok(suffice(orderings))
        });
        (found.unwrap().into_iter().enumerate().filter(|it| it.1 != Relaxed).collect(), tests)
    }

    #[test]
    fn each_operation_gets_only_what_it_needs_in_few_tests() {
        let (found, tests) =
            changes(|it| it[7].releases() && it[90].acquires() && it[150] == SeqCst);
        assert_eq!(found, [(7, Release), (90, Acquire), (150, SeqCst)]);
        assert!(tests < 60, "{tests}");
    }

    #[test]
    fn two_weak_changes_beat_one_seq_cst_and_earlier_operations_beat_later_ones() {
        let (found, _) = changes(|it| {
            it[0] == SeqCst || it[5].releases() && (it[6].acquires() || it[9].acquires())
        });
        assert_eq!(found, [(5, Release), (6, Acquire)]);
    }
}
