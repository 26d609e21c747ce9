//! The solver's order of points as a script.

use racefuzz_core::schedule::{Schedule, TimeSlice, Until};

use super::path::Path;

/// The script that does the points whose `orders` are negative, and no others. Beyond a branch that
/// is `turned`, nothing is known of a thread, so it stops at its next step.
pub fn script(path: &Path, orders: &[i128], turned: &[usize]) -> Schedule {
    let mut turns = Vec::new();
    for stretch in stretches(path, orders) {
        let last = stretch[stretch.len() - 1];
        let thread = path.points[last].thread;
        let mut take = |until| turns.push(TimeSlice { actor: path.threads[thread], until });
        let mut rest =
            path.points.iter().enumerate().skip(last + 1).filter(|it| it.1.thread == thread);
        match rest.find(|(index, point)| point.stop.is_some() || turned.contains(index)) {
            None => take(Until::Stuck),
            Some((_, next)) if let Some(stop) = next.stop => take(stop),
            Some(_) => {
                let latest = stretch.iter().rev().find_map(|&point| path.points[point].stop);
                latest.into_iter().chain([Until::Steps(1)]).for_each(take);
            }
        }
    }
    Schedule { slices: turns, extra_points: Vec::new(), stops_time: false }
}

/// The points that are done, in runs of one thread. The solver interleaves at will, so each thread
/// goes on for as long as that changes the order of no two points on one object.
fn stretches(path: &Path, orders: &[i128]) -> Vec<Vec<usize>> {
    let mut objects: Vec<_> = path.points.iter().map(|it| Some(it.access()?.address)).collect();
    for section in &path.sections {
        section.end.into_iter().for_each(|end| objects[end] = Some(section.address));
    }
    let mut left: Vec<_> = (0..orders.len()).filter(|&point| orders[point] < 0).collect();
    left.sort_by_key(|&point| orders[point]);
    let mut stretches = Vec::new();
    while !left.is_empty() {
        let mut stretch = vec![left.remove(0)];
        let thread = path.points[stretch[0]].thread;
        while let Some(place) = left.iter().position(|&it| path.points[it].thread == thread) {
            let next = left[place];
            let is_in_the_way = |&other: &usize| {
                path.precedes(other, next)
                    || objects[next].is_some() && objects[other] == objects[next]
            };
            if left[..place].iter().any(is_in_the_way) {
                break;
            }
            stretch.push(left.remove(place));
        }
        stretches.push(stretch);
    }
    stretches
}
