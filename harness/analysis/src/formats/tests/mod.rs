//! The tests of reading and writing traces.

mod repairs;
mod round_trips;

use crate::trace::Recording;

fn read(bytes: impl AsRef<[u8]>) -> Recording {
    Recording::read(bytes.as_ref()).unwrap()
}

fn refusal(bytes: impl AsRef<[u8]>) -> String {
    Recording::read(bytes.as_ref()).unwrap_err().to_string()
}
