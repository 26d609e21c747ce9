//! A timeout that races a notification. The receiver gives up just before the parcel arrives, and
//! the sender takes it for delivered.

use std::sync::{Condvar, Mutex};
use std::thread;
use std::time::Duration;

#[derive(PartialEq)]
enum Slot {
    Awaited,
    Delivered,
    Abandoned,
}

/// Hands over one parcel. A receiver that times out leaves the slot as `after_timeout`.
fn hand_over(after_timeout: Slot) {
    let (slot, changed) = (Mutex::new(Slot::Awaited), Condvar::new());
    let receive = || {
        let patience = Duration::from_secs(60);
        let awaited = |slot: &mut Slot| *slot == Slot::Awaited;
        let (mut slot, wait) =
            changed.wait_timeout_while(slot.lock().unwrap(), patience, awaited).unwrap();
        if wait.timed_out() {
            *slot = after_timeout;
        }
        !wait.timed_out()
    };
    let send = || {
        let mut slot = slot.lock().unwrap();
        let awaited = *slot == Slot::Awaited;
        if awaited {
            *slot = Slot::Delivered;
            changed.notify_one();
        }
        awaited
    };
    thread::scope(|scope| {
        let (received, sent) = (scope.spawn(receive), scope.spawn(send));
        assert_eq!(received.join().unwrap(), sent.join().unwrap(), "the parcel was lost");
    });
}

/// Clean by default; a panic with `--early-timeouts`.
#[test]
fn fails_with_early_timeouts() {
    hand_over(Slot::Awaited);
}

/// Clean either way.
#[test]
fn survives_early_timeouts() {
    hand_over(Slot::Abandoned);
}
