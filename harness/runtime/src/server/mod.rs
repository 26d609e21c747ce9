//! Taking plans from the command, and answering with outcomes.
//!
//! The server runs on the real main thread's stack, before libc starts the program. It runs the
//! program up to the point from which every run starts, and takes a snapshot there: before its
//! constructors, or for a test when libtest asks for the test's thread.

mod checkpoint;
mod inspector;
mod serve;
mod start;
