//! Seeded sequences of calls, made on each shim and on the type that it stands for. Results, panics
//! and their messages, poisoning and `Debug` output must agree, outside a run and inside one.
#![expect(clippy::duplicate_mod, reason = "the suite is compiled against both libraries")]
#![allow(clippy::single_component_path_imports, reason = "the suite finds its crates in `super`")]

use std::fmt::Debug;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex};

use racefuzz::Config;
use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};

const SEEDS: u64 = 40;

/// How many calls a sequence has.
const LENGTH: usize = 40;

/// Decides the calls of one sequence, and keeps what came of them.
#[derive(Clone)]
pub struct Script {
    rng: ChaCha8Rng,
    lines: Vec<String>,
}

impl Script {
    fn play(seed: u64, sequence: fn(&mut Self)) -> Vec<String> {
        let mut script = Self { rng: ChaCha8Rng::seed_from_u64(seed), lines: Vec::new() };
        sequence(&mut script);
        script.lines
    }

    fn below(&mut self, count: usize) -> usize {
        self.rng.next_u32() as usize % count
    }

    fn pick<T: Copy>(&mut self, values: &[T]) -> T {
        values[self.below(values.len())]
    }

    /// Takes any one of `items` out.
    fn take<T>(&mut self, items: &mut Vec<T>) -> Option<T> {
        (!items.is_empty()).then(|| items.remove(self.below(items.len())))
    }

    fn note<R: Debug>(&mut self, source: &str, call: impl FnOnce() -> R) {
        let result = catch_unwind(AssertUnwindSafe(|| format!("{:?}", call())));
        let text = result.unwrap_or_else(|payload| {
            let message = payload.downcast_ref::<String>().map(String::as_str);
            format!("panics with {:?}", message.or(payload.downcast_ref::<&str>().copied()))
        });
        self.lines.push(format!("{source} => {text}"));
    }
}

/// Makes one of the calls whose condition holds, if it has one, and notes its result.
macro_rules! one_of {
    ($script:expr; $($call:expr $(=> if $condition:expr)?,)*) => {{
        let possible = [$(true $(&& $condition)?),*];
        let possible: Vec<_> = (0..possible.len()).filter(|&index| possible[index]).collect();
        let (chosen, mut indices) = ($script.pick(&possible), 0..);
        $(if indices.next() == Some(chosen) {
            $script.note(stringify!($call), || $call);
        })*
    }};
}

/// Unwinds without the cost of the panic hook.
fn fail<T>() -> T {
    std::panic::resume_unwind(Box::new("meant"))
}

/// Unwinds while it owns `held`.
fn fail_with<T>(held: T) {
    let _held = held;
    fail()
}

#[path = "suite"]
mod real {
    use {parking_lot, std as lib};
    include!("suite/topics.rs");
}

#[path = "suite"]
mod shim {
    use racefuzz::{self as lib, parking_lot};
    include!("suite/topics.rs");
}

fn compare(real: fn(&mut Script), shim: fn(&mut Script)) {
    for seed in 0..SEEDS {
        let expected = Script::play(seed, real);
        let assert_same = |lines: &[String], place: &str| {
            for (index, pair) in expected.iter().zip(lines).enumerate() {
                assert_eq!(pair.0, pair.1, "{place}, seed {seed}, after {:#?}", &lines[..index]);
            }
            assert_eq!(expected.len(), lines.len(), "{place}, seed {seed}");
        };
        assert_same(&Script::play(seed, shim), "outside a run");

        let inside = Arc::new(Mutex::new(Vec::new()));
        let theirs = Arc::clone(&inside);
        let config = Config::new().seed(seed).runs(1);
        let report = config.run(move || *theirs.lock().unwrap() = Script::play(seed, shim));
        assert!(report.passed() && report.warnings().is_empty(), "seed {seed}: {report}");
        assert_same(&inside.lock().unwrap(), "in a run");
    }
}

macro_rules! sequences {
    ($($topic:ident: $($name:ident)*;)*) => {$($(
        #[test]
        fn $name() {
            compare(real::$topic::$name, shim::$topic::$name);
        }
    )*)*};
}

sequences! {
    atomics: atomic_integer atomic_bool atomic_pointer;
    channels: channel sync_channel;
    locks: mutex rw_lock condvar barrier;
    once: once once_lock lazy_lock;
    parking: parking_mutex parking_reentrant_mutex parking_rw_lock parking_condvar parking_once;
    threads: thread thread_local;
    values: arc cell hash_map hash_set instant;
}
