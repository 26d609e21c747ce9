use super::*;
use crate::symbols::LockMode;

fn engine_with<const N: usize>() -> (Engine, [ActorId; N]) {
    let mut engine = Engine::new(1);
    let ids = [(); N]
        .map(|()| engine.spawn(Some(ActorId::ROOT), ActorKind::Thread, Statement::default()));
    (engine, ids)
}

#[test]
fn a_wake_up_cancels_the_deadline_and_a_timeout_leaves_the_queue() {
    let (mut engine, [a, b]) = engine_with();
    engine.block(a, Reason::Word(8), Some(1_000_000));
    engine.block(b, Reason::Word(8), Some(9_000_000));
    engine.advance_to(1_000_000);
    assert!(engine.actor(a).timed_out);
    assert_eq!(engine.wake_all(Reason::Word(8)).as_slice(), [b]);
    assert!(!engine.actor(b).timed_out);
    assert_eq!(engine.next_deadline(), None);
}

#[test]
fn close_deadlines_fire_together_and_none_early() {
    let (mut engine, [a, b, c]) = engine_with();
    for (id, deadline) in [(a, 1_000_000), (b, 1_000_500), (c, 2_000_000)] {
        engine.block(id, Reason::Time, Some(deadline));
    }
    engine.advance_to(1_000_000);
    assert_eq!([a, b, c].map(|id| engine.actor(id).is_enabled()), [true, true, false]);
    assert_eq!(engine.now(), 1_000_500);
}

#[test]
fn contenders_run_only_while_their_lock_is_free() {
    let (mut engine, [a, b]) = engine_with();
    let kind = OpKind::Lock(LockMode::Exclusive);
    for id in [a, b] {
        engine.announce(id, Op { kind, statement: Statement::default(), address: 8, size: 4 });
        engine.request_mutex(id, false);
    }
    engine.execute(a);
    engine.set_mutex_held(8, true);
    engine.settle_mutex();
    assert_eq!([a, b].map(|id| engine.actor(id).is_enabled()), [true, false]);
    engine.set_mutex_held(8, false);
    engine.settle_mutex();
    assert!(engine.enabled().contains(&b));
}

#[test]
fn any_of_many_contenders_can_get_a_lock_first_and_all_get_it() {
    let order = |seed| {
        let mut engine = Engine::new(seed);
        engine.finish(ActorId::ROOT);
        let kind = OpKind::Lock(LockMode::Exclusive);
        for _ in 0..20 {
            let id = engine.spawn(Some(ActorId::ROOT), ActorKind::Thread, Statement::default());
            engine.announce(id, Op { kind, statement: Statement::default(), address: 8, size: 4 });
            engine.request_mutex(id, false);
        }
        assert!(engine.enabled().len() < 20);
        let mut rng = Rng::new(seed, Stream::Sampler);
        let step = || {
            let id = (!engine.enabled().is_empty()).then(|| rng.pick(engine.enabled()))?;
            engine.execute(id);
            engine.finish(id);
            Some(id)
        };
        std::iter::from_fn(step).collect::<Vec<_>>()
    };
    let orders: Vec<_> = (0..500).map(order).collect();
    assert!(orders.iter().all(|order| order.len() == 20));
    assert!((1..=20).all(|id| orders.iter().any(|order| order[0] == ActorId(id))));
}

#[test]
fn keys_follow_the_spawn_path_and_not_the_order_of_creation() {
    let keys = |first: usize| {
        let (mut engine, parents) = engine_with::<2>();
        let mut keys = [ActorKey(0); 2];
        for index in [first, 1 - first] {
            let child = engine.spawn(Some(parents[index]), ActorKind::Thread, Statement::default());
            keys[index] = engine.actor(child).lineage.key;
        }
        keys
    };
    assert_eq!(keys(0), keys(1));
    assert_ne!(keys(0)[0], keys(0)[1]);
}
