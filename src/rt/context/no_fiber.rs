//! The interface of `fiber.rs` for the platforms that have none. Every virtual thread runs on its
//! [host](super::host).

#![allow(unsafe_code)]

use std::io;

pub fn is_supported() -> bool {
    false
}

pub fn suspend() -> bool {
    false
}

pub fn stack_base() -> usize {
    0
}

pub enum Storage {}

pub fn lend_storage(sleep: impl FnOnce(Option<Storage>)) {
    sleep(None);
}

pub fn leak_thread() -> ! {
    loop {
        std::thread::park();
    }
}

/// # Safety
/// It asks nothing here.
pub unsafe fn restoring_storage<R>(f: impl FnOnce() -> R) -> R {
    f()
}

pub struct Fiber(Storage);

impl Fiber {
    /// # Safety
    /// It cannot be called, since there is no `Storage`.
    pub unsafe fn new(_: usize, storage: Storage, _: fn()) -> io::Result<Self> {
        match storage {}
    }

    /// # Safety
    /// It cannot be called, since there is no `Fiber`.
    pub unsafe fn resume(&mut self) -> bool {
        match self.0 {}
    }

    pub fn is_pristine(&self) -> bool {
        match self.0 {}
    }
}
