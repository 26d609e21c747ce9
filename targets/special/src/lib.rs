//! Tests whose expected result does not fit the naming rule. Each says what it should give.
//!
//! Several hang or kill the process, so run them one at a time.

#![cfg(test)]

mod endings;
mod long_run;
mod seqlock;
mod silent_hook;
mod spins;
mod timeouts;
mod timers;
mod verdicts;
