//! Classic concurrency bugs, each beside its fixed twin. A test's name is its expected result.

#![cfg(test)]

mod aba_stack;
mod atomicity;
mod bookkeeping;
mod contains_all;
mod dead_memory;
mod delays;
mod failed_exchange;
mod figure_1;
mod figure_2;
mod hangs;
mod hidden_race;
mod incidental_order;
mod lock_cycle;
mod lost_wakeup;
mod memory;
mod ordering;
mod queued_writer;
mod raised_flags;
mod support;
mod unseen_panics;
mod windows;
