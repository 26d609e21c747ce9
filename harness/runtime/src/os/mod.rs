//! Linux and glibc, below the runtime's state. Nothing here steps, or knows which thread is
//! running.
//!
//! The files of this folder reach the real kernel and loader. [`model`] holds what the kernel would
//! keep for the program, where a run keeps that itself. The system calls that the program makes do
//! step, so they are a layer of their own, [`crate::syscalls`].

#[macro_use]
pub mod sys;
#[macro_use]
pub mod original;

pub mod children;
pub mod clock;
pub mod control;
pub mod files;
pub mod interception;
pub mod isolated;
pub mod leftover;
pub mod loader;
pub mod model;
pub mod procfs;
pub mod proxy;
pub mod real_timer;
pub mod signals;
pub mod sockets;
pub mod tls_host;
pub mod vdso;
