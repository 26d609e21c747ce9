use super::*;
use crate::engine::OpKind::{Free, Join, Load, Read, Reuse, Spawn, Store, Write};
use crate::engine::Ordering::{Acquire, Relaxed, Release};
use crate::symbols::Statement;
use crate::trace::Effect;

const DATA: u64 = 0x1_0000;
const FLAG: u64 = 0x9_0000;

fn event(actor: u32, kind: OpKind, address: u64, size: u32) -> Event {
    let op = Op { kind, statement: Statement::default(), address, size };
    let effect = if kind.only_reads() { Effect::None } else { Effect::Changed };
    Event { effect, ..Event::new(ActorId(actor), op) }
}

fn races(events: impl IntoIterator<Item = Event>) -> bool {
    !Detector::from_iter(events).into_races().is_empty()
}

#[test]
fn only_release_and_acquire_together_publish() {
    for (store, load, is_race) in
        [(Release, Acquire, false), (Relaxed, Acquire, true), (Release, Relaxed, true)]
    {
        let (write, read) = (event(1, Write, DATA, 4), event(2, Read, DATA, 4));
        let flag = [event(1, Store(store), FLAG, 1), event(2, Load(load), FLAG, 1)];
        assert_eq!(races([write, flag[0], flag[1], read]), is_race, "{store:?} and {load:?}");
    }
}

#[test]
fn accesses_of_any_width_race_exactly_where_they_overlap() {
    for size in [3, 100, 10_000] {
        let (block, end) = (event(1, Free, DATA, size), DATA + u64::from(size));
        for (address, is_race) in [(DATA - 1, false), (DATA, true), (end - 1, true), (end, false)] {
            let byte = event(2, Read, address, 1);
            assert_eq!(
                [races([block, byte]), races([byte, block])],
                [is_race; 2],
                "{size} at {address}"
            );
            assert!(!races([block, event(2, Reuse, DATA, size), byte]));
        }
    }
}

#[test]
fn a_read_does_not_stand_in_for_its_own_threads_write() {
    assert!(races([event(1, Write, DATA, 4), event(1, Read, DATA, 4), event(2, Read, DATA, 4)]));
}

#[test]
fn any_number_of_threads_in_turn_raises_no_alarm_and_hides_no_later_race() {
    let life = |id: u32| {
        [event(0, Spawn, id.into(), 0), event(id, Write, DATA, 4), event(0, Join, id.into(), 0)]
    };
    let in_turn = || (1..5000).flat_map(life);
    let detector = Detector::from_iter(in_turn());
    assert!(detector.has_forgotten() && detector.into_races().is_empty());
    assert!(races(in_turn().chain([event(6000, Write, DATA, 4), event(6001, Write, DATA, 4)])));
}
