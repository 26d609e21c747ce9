//! Bugs that need an ordering that is too weak, or a spurious event, each beside its fixed twin.
//! A test's name is its expected result.

#![cfg(test)]

mod chase_lev;
mod dekker;
mod disconnection;
mod iriw;
mod late_iteration;
mod message_passing;
mod peterson;
mod primitives;
mod seqlock;
mod spurious;
mod store_buffering;
mod support;
mod two_plus_two_writes;
