//! The solver's order of points as a schedule.

use racefuzz_core::schedule::{Schedule, TimeSlice, Until};

use crate::path::Path;

/// The schedule that does the points whose `orders` are negative, and no others. Beyond a branch that
/// is `negated`, nothing is known of an actor, so that actor stops at its next step.
pub fn from_orders(path: &Path, orders: &[i128], negated: &[usize]) -> Schedule {
    let mut slices = Vec::new();
    for stretch in stretches(path, orders) {
        let last = stretch[stretch.len() - 1];
        let actor = path.points[last].actor;
        let mut take = |until| slices.push(TimeSlice { actor: path.actors[actor], until });
        let mut rest =
            path.points.iter().enumerate().skip(last + 1).filter(|it| it.1.actor == actor);
        match rest.find(|(index, point)| point.stop.is_some() || negated.contains(index)) {
            None => take(Until::Stuck),
            Some((_, next)) if let Some(stop) = next.stop => take(stop),
            Some(_) => {
                let latest = stretch.iter().rev().find_map(|&point| path.points[point].stop);
                latest.into_iter().chain([Until::Steps(1)]).for_each(take);
            }
        }
    }
    Schedule { slices, extra_points: Vec::new(), stops_time: false }
}

/// The points that are done, in stretches of one actor. The solver interleaves at will, so each
/// actor goes on for as long as that changes the order of no two points on one object.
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
        let actor = path.points[stretch[0]].actor;
        while let Some(place) = left.iter().position(|&it| path.points[it].actor == actor) {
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
