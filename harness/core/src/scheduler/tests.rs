use super::*;
use crate::engine::{ActorKind, Stream};
use crate::symbols::Statement;

/// In how many of 4,000 runs an actor with one step goes after all ten steps of another.
fn late_runs(sampler: SamplerKind, lengths: &[u32]) -> usize {
    let is_late = |&seed: &u64| {
        let mut engine = Engine::new(seed);
        let short = engine.spawn(None, ActorKind::Thread, Statement::default());
        let mut sampler = sampler.start(Rng::new(seed, Stream::Sampler), lengths);
        (0..10).all(|_| {
            let next = sampler.next_actor(&mut engine, Hint::default()).unwrap();
            engine.execute(next);
            next != short
        })
    };
    (0..4000).filter(is_late).count()
}

#[test]
fn each_sampler_delays_an_actor_as_often_as_its_theory_says() {
    // One in 2¹⁰, one in 11 and one in 11.
    assert!((0..12).contains(&late_runs(SamplerKind::Random, &[])));
    assert!((310..420).contains(&late_runs(SamplerKind::Pos, &[])));
    assert!((310..420).contains(&late_runs(SamplerKind::Urw, &[10, 1])));
    // One in 2, since hardly any change point falls so early in so long a run.
    assert!((1900..2100).contains(&late_runs(SamplerKind::Pct, &[1_000_000])));
}

#[test]
fn every_sampler_keeps_to_the_hint() {
    for sampler in Strategy::NAMES.iter().filter_map(|(_, strategy)| strategy.sampler()) {
        for seed in 0..20 {
            let mut engine = Engine::new(seed);
            let [a, b] =
                [(); 2].map(|()| engine.spawn(None, ActorKind::Thread, Statement::default()));
            let mut scheduler = sampler.start(Rng::new(seed, Stream::Sampler), &[9, 3, 3]);
            let mut pick =
                |preference, fair| scheduler.next_actor(&mut engine, Hint { preference, fair });
            assert_eq!(pick(Preference::Continue(a), None), Some(a), "{sampler:?}");
            assert_eq!(pick(Preference::Continue(a), Some(b)), Some(b), "{sampler:?}");
            assert!(pick(Preference::Yield(a), None).is_some_and(|id| id != a), "{sampler:?}");
        }
    }
}

#[test]
fn strategies_are_found_by_name_in_any_case() {
    assert_eq!("PCT".parse(), Ok(Strategy::Pct));
    let error = "dfs".parse::<Strategy>().unwrap_err();
    assert!(error.starts_with("unknown strategy `dfs`, expected one of auto, directed, random, "));
}
