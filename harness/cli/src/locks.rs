//! Locking, in a command that ends as soon as any of its threads panics.

use std::sync::{LockResult, Mutex, MutexGuard};

/// What was locked.
pub fn unpoisoned<T>(locked: LockResult<T>) -> T {
    locked.unwrap_or_else(|_| panic!("another thread has panicked"))
}

/// Locks `mutex`.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    unpoisoned(mutex.lock())
}
