//! What the kernel would keep for the program's process and threads.
//!
//! [`process::Process`] holds all of it. `queues` and `outside` work on several of its parts at
//! once.

pub mod actions;
pub mod files;
pub mod futex;
pub mod network;
pub mod output;
mod outside;
pub mod process;
mod queues;
pub mod threads;
pub mod timers;
pub mod waits;
pub mod watched;
