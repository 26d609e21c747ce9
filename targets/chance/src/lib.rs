//! Tests that chance other than the schedule decides, with twins that it does not.
//!
//! A module is named for its kind of chance, and a test's name begins with its verdict.

#![cfg(test)]

mod hash_keys;
mod one_thread;
mod random;
mod spurious;
mod tasks;
mod unhooked_fences;

fn both<A: Send, B: Send>(a: impl FnOnce() -> A + Send, b: impl FnOnce() -> B + Send) -> (A, B) {
    std::thread::scope(|scope| {
        let (a, b) = (scope.spawn(a), scope.spawn(b));
        (a.join().unwrap(), b.join().unwrap())
    })
}
