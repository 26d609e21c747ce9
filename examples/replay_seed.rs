//! Replaying a heisenbug by its seed.
//!
//! On real threads, two transfers in opposite directions almost never deadlock, and a debugger or
//! a `println!` makes it rarer still. A finding's seed brings the same run back every time.
//!
//! ```sh
//! cargo run --example replay_seed            # finds the deadlock, and prints its seed
//! cargo run --example replay_seed -- SEED    # repeats that run in a new process
//! ```
//!
//! For a `#[racefuzz::test]`, the same is `RACEFUZZ_REPLAY=SEED cargo test`.

use racefuzz::sync::Mutex;
use racefuzz::{Config, thread};

fn transfer(from: &Mutex<i32>, to: &Mutex<i32>, amount: i32) {
    let mut from = from.lock().unwrap();
    let mut to = to.lock().unwrap();
    *from -= amount;
    *to += amount;
}

fn program() {
    let (alice, bob) = (Mutex::new(100), Mutex::new(100));
    thread::scope(|scope| {
        scope.spawn(|| transfer(&alice, &bob, 10));
        scope.spawn(|| transfer(&bob, &alice, 20));
    });
}

fn main() {
    let config = Config::new();
    if let Some(seed) = std::env::args().nth(1) {
        let replay = config.replay(&seed, program);
        match replay.findings() {
            [again, ..] => println!("Schedule {} again: {}", again.schedule, again.message),
            [] => println!("{replay}"),
        }
        return;
    }

    let report = config.run(program);
    let found = report.findings().first().expect("the transfers can deadlock");
    println!("Run {} had schedule {}: {}", found.first_run, found.schedule, found.message);

    for _ in 0..100 {
        let replay = config.replay(&found.seed, program);
        assert_eq!(replay.findings()[0].schedule, found.schedule);
    }
    println!("100 of 100 replays had that schedule too. To see it once more:\n");
    println!("    cargo run --example replay_seed -- {}", found.seed);
}
