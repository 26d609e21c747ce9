//! Sleeps, timeouts and the clock.

use std::time::Duration;

const MOMENT: Duration = Duration::from_millis(10);
const HOUR: Duration = Duration::from_secs(3600);

/// Two threads sleep for an hour, which the clock must show.
mod hour_of_sleep {
    use std::thread;
    use std::time::Instant;

    use super::HOUR;
    use crate::{Increment, count_after};

    fn run(increment: Increment) {
        count_after(2, increment, |_| {
            let start = Instant::now();
            thread::sleep(HOUR);
            assert!(start.elapsed() >= HOUR);
        });
    }

    twins!(run);
}

/// Two threads do nothing but watch the clock for 50 ms.
mod polled_clock {
    use std::hint;
    use std::time::{Duration, Instant};

    use crate::{Increment, count_after};

    fn run(increment: Increment) {
        let start = Instant::now();
        count_after(2, increment, |_| {
            while start.elapsed() < Duration::from_millis(50) {
                hint::spin_loop();
            }
        });
    }

    twins!(run);
}

/// The earlier of a message and a deadline wins.
mod recv_timeout {
    use std::sync::mpsc::{self, RecvTimeoutError};
    use std::thread;
    use std::time::Instant;

    use super::{HOUR, MOMENT};

    #[test]
    fn clean_fires() {
        let (_silent, messages) = mpsc::channel::<u32>();
        let start = Instant::now();
        let receiver = thread::spawn(move || messages.recv_timeout(MOMENT));
        assert_eq!(receiver.join().unwrap(), Err(RecvTimeoutError::Timeout));
        assert!(start.elapsed() >= MOMENT);
    }

    #[test]
    fn clean_does_not_fire() {
        let (sender, messages) = mpsc::channel();
        let receiver = thread::spawn(move || messages.recv_timeout(HOUR));
        thread::sleep(MOMENT);
        sender.send(7).unwrap();
        assert_eq!(receiver.join().unwrap(), Ok(7));
    }
}

/// The earlier of a notification and a deadline wins.
mod wait_timeout {
    use std::sync::{Condvar, Mutex};
    use std::thread;
    use std::time::Duration;

    use super::{HOUR, MOMENT};

    /// Whether a wait times out while another thread, after a moment, sets the flag to `value`.
    fn times_out(patience: Duration, value: bool) -> bool {
        let (ready, changed) = (Mutex::new(false), Condvar::new());
        thread::scope(|scope| {
            scope.spawn(|| {
                thread::sleep(MOMENT);
                *ready.lock().unwrap() = value;
                changed.notify_one();
            });
            let guard = ready.lock().unwrap();
            changed.wait_timeout_while(guard, patience, |ready| !*ready).unwrap().1.timed_out()
        })
    }

    #[test]
    fn clean_fires() {
        assert!(times_out(2 * MOMENT, false));
    }

    #[test]
    fn clean_does_not_fire() {
        assert!(!times_out(HOUR, true));
    }
}
