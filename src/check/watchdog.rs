//! Noticing that a run has stopped taking steps. Only one of its threads runs at a time, so one
//! that blocks for real blocks them all.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use racefuzz_core::symbols::{Site, Symbols};

use crate::rt::{self, Heartbeat, Locations};

/// How many polls in a row must find no new step. Polls are counted, rather than time, so that a
/// process that was suspended is not taken to be stuck.
const POLLS: u32 = 20;

/// Gives what `work` does on a new OS thread, or else why not. A thread that is stuck is leaked.
pub fn watch<T: Send + 'static>(
    heartbeat: &Heartbeat,
    timeout: Duration,
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, String> {
    let (sender, receiver) = mpsc::channel();
    let thread = std::thread::Builder::new()
        .name("racefuzz".into())
        .spawn(move || drop(sender.send(work())))
        .map_err(|error| format!("the campaign's thread could not start: {error}"))?;
    let (mut last, mut polls) = (None, 0);
    loop {
        match receiver.recv_timeout(timeout / POLLS) {
            Ok(result) => return Ok(result),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => {
                let payload = thread.join().err();
                let message = payload.as_deref().and_then(rt::message).unwrap_or("no message");
                return Err(format!("the campaign panicked: {message}"));
            }
        }
        let beat = heartbeat.read();
        polls = if beat == last { polls + 1 } else { 0 };
        last = beat;
        if let Some((_, site)) = beat.filter(|_| polls >= POLLS) {
            heartbeat.is_abandoned.store(true, Relaxed);
            return Err(stalled(site, timeout));
        }
    }
}

fn stalled(site: Site, timeout: Duration) -> String {
    let place = match Locations.frames(site).first() {
        Some(frame) => format!("after {}:{}", frame.file, frame.line),
        None => "at the start of the test".into(),
    };
    format!(
        "{place}, a thread took no step for {timeout:?}: it is blocked in a primitive that is not \
         shimmed, or spins on one; import that from `racefuzz`, or use `cargo racefuzz test`, \
         which needs no shims; if the thread only computes, raise `Config::stall_timeout`"
    )
}
