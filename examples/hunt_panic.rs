//! Hunting a panic that a race causes.
//!
//! Every access to the cache is under its lock, so there is no data race to detect. But an eviction
//! may come between the check and the use, at the very end of a long thread. Random schedules
//! practically never put it there. Prediction sees the two critical sections, and forces it.
//!
//! ```sh
//! cargo run --example hunt_panic
//! ```

use racefuzz::collections::HashMap;
use racefuzz::sync::Mutex;
use racefuzz::{Config, Strategy, thread};

fn program() {
    let cache = Mutex::new(HashMap::from([("motd", "hello")]));
    let requests = Mutex::new(0);
    thread::scope(|scope| {
        scope.spawn(|| {
            for _ in 0..100 {
                *requests.lock().unwrap() += 1;
            }
            if cache.lock().unwrap().contains_key("motd") {
                let motd = cache.lock().unwrap().get("motd").copied();
                motd.expect("it was there a moment ago");
            }
        });
        scope.spawn(|| cache.lock().unwrap().remove("motd"));
    });
}

fn main() {
    let config = Config::new().runs(1000).seed(1);

    let random = config.clone().strategy(Strategy::Random).run(program);
    println!("Random schedules: {} findings in {} runs.\n", random.findings().len(), random.runs());

    let predicted = config.run(program);
    assert!(!predicted.passed(), "prediction should find the panic");
    println!("With prediction:\n\n{predicted}");
}
