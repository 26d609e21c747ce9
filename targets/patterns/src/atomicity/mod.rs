//! Two accesses that belong together, and another thread's access between them.
//!
//! The seven patterns over atomics are numbered as in Table I of the VeriFix paper. A module's name
//! lists the accesses in the order that fails; the outer two belong to one thread.

use std::sync::{Mutex, MutexGuard};

mod critical_sections;
mod plain;
mod read_write_read;
mod read_write_write;
mod read_writes_read;
mod write_read_write;
mod write_reads_write;
mod write_write_read;
mod write_writes_write;

/// Code that is meant to be atomic. The twins differ only in whether a lock makes it so.
struct Region(Option<Mutex<()>>);

impl Region {
    fn unguarded() -> Self {
        Self(None)
    }

    fn locked() -> Self {
        Self(Some(Mutex::new(())))
    }

    fn enter(&self) -> Option<MutexGuard<'_, ()>> {
        self.0.as_ref().map(|lock| lock.lock().unwrap())
    }
}
