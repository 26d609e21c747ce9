//! The checker refuses what is no witness.

use super::from_text;
use super::oracle::Oracle;
use crate::analyses::witness::{Checker, Claim, Flaw, Witness};
use crate::trace::tests::{Dice, random_text};

fn check(text: &str, prefix: u32, rest: &[u32], claim: &Claim) -> Result<(), Flaw> {
    Checker::new(&from_text(text).events).check(&Witness { prefix, rest: rest.to_vec() }, claim)
}

#[test]
fn each_rule_is_enforced() {
    let flaw = |text, prefix, rest| check(text, prefix, rest, &Claim::default()).err();
    assert_eq!(flaw("a: w(x) w(y)", 0, &[1]), Some(Flaw::ProgramOrder));
    assert_eq!(flaw("a: w(x) w(y)", 1, &[0]), Some(Flaw::ProgramOrder));
    assert_eq!(flaw("a: fork(b); b: w(x)", 0, &[1]), Some(Flaw::TooEarly));
    assert_eq!(flaw("b: w(x); a: join(b)", 0, &[1]), Some(Flaw::TooEarly));
    assert_eq!(flaw("a: racq(m) rel(m); b: acq(m)", 1, &[2]), Some(Flaw::LockIsHeld));
    assert_eq!(flaw("a: racq(m) rel(m); b: racq(m)", 1, &[2]), None);
    assert_eq!(flaw("a: w(x); b: r(x) w(y)", 0, &[1, 2]), Some(Flaw::CausalReadChanged));
    let text = "a: w(x); b: r(x) w(y); c: r(y) br";
    assert_eq!(flaw(text, 0, &[1, 2, 3]), None);
    assert_eq!(flaw(text, 0, &[1, 2, 3, 4]), Some(Flaw::CausalReadChanged));
}

#[test]
fn a_possible_schedule_must_also_show_its_claim() {
    let text = "a: w(x); b: w(x); c: w(y)";
    assert_eq!(check(text, 0, &[2, 1, 0], &Claim::race(0, 1)), Ok(()));
    for rest in [&[1, 2, 0][..], &[0, 1], &[1, 0, 2], &[0]] {
        assert_eq!(check(text, 0, rest, &Claim::race(0, 1)), Err(Flaw::ClaimNotShown));
    }
    let stuck = Claim { stuck: vec![1, 5], ..Claim::default() };
    let text = "a: acq(m) acq(n) rel(n) rel(m); b: acq(n) acq(m)";
    assert_eq!(check(text, 0, &[0, 4], &stuck), Ok(()));
    let text = "a: acq(m) acq(n) rel(n) rel(m); b: acq(o) acq(m)";
    assert_eq!(check(text, 0, &[0, 4], &stuck), Err(Flaw::ClaimNotShown));
}

#[test]
fn it_agrees_with_the_oracle_on_random_schedules() {
    let mut verdicts = [0; 2];
    for seed in 0..5000 {
        let mut dice = Dice::new(seed);
        let text = random_text(&mut dice);
        let recording = from_text(&text);
        let events = &recording.events;
        let prefix = dice.below(events.len() + 1) as u32;
        let mut left: Vec<_> = (prefix..events.len() as u32).collect();
        let mut witness = Witness { prefix, rest: Vec::new() };
        for _ in 0..dice.below(left.len() + 1) {
            let thread = events[left[dice.below(left.len())] as usize].thread;
            let next = left.iter().position(|&id| events[id as usize].thread == thread);
            witness.rest.push(left.remove(next.unwrap()));
        }
        let oracle = Oracle::new(&recording);
        let end = witness.events().try_fold(Oracle::START, |at, id| oracle.step(&at, id.index()));
        let verdict = Checker::new(events).check(&witness, &Claim::default());
        assert_eq!(verdict.is_ok(), end.is_some(), "{witness:?} in {text}");
        verdicts[usize::from(end.is_some())] += 1;
    }
    assert!(verdicts.iter().all(|&count| count > 500), "{verdicts:?}");
}
