//! Confirming a predicted race: figure 1 of the RaceFuzzer paper.
//!
//! No lock covers the accesses to `x`, nor those to `z`, so a lockset analysis suspects both.
//! racefuzz holds a thread at one access of each pair and waits for another to reach the other.
//! That works for `z`, so it is reported. The flag orders the accesses to `x`, so it never is.
//!
//! ```sh
//! cargo run --example confirm_race
//! ```

use racefuzz::cell::Shared;
use racefuzz::sync::Mutex;
use racefuzz::{Config, Kind, Strategy, thread};

fn program() {
    let (x, z) = (Shared::new(0), Shared::new(0));
    let published = Mutex::new(false);
    thread::scope(|scope| {
        scope.spawn(|| {
            x.set(1);
            *published.lock().unwrap() = true;
            assert!(z.get() <= 1);
        });
        scope.spawn(|| {
            z.set(1);
            if *published.lock().unwrap() {
                assert_eq!(x.get(), 1);
            }
        });
    });
}

fn main() {
    // Going on after the first finding gives every suspect its turn.
    let config = Config::new().strategy(Strategy::Directed).keep_going(true).runs(100).seed(1);
    let report = config.run(program);

    let [race] = report.findings() else { panic!("only `z` should race:\n{report}") };
    assert_eq!(race.kind, Kind::DataRace);
    println!("{} runs confirmed one race, first in run {}:", report.runs(), race.first_run);
    for site in &race.sites {
        println!("  {} by {} at {}:{}", site.access, site.thread, site.file, site.line);
    }
}
