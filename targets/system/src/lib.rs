//! Tests that use the operating system as real ones do. Each is named for its expected result.

#![cfg(test)]

mod c_library;
mod children;
mod descriptors;
mod echo;
mod files;
mod memory;
mod process;
mod reactor;
mod sockets;

/// Runs `action` on two threads at once.
fn twice(action: impl Fn() + Sync) {
    std::thread::scope(|scope| {
        scope.spawn(&action);
        scope.spawn(&action);
    });
}
