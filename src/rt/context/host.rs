//! The OS thread behind a virtual thread.
//!
//! Safe Rust may rely on a thread having its thread-locals to itself: `scoped-tls` lends stack
//! references through them, and the `thread_local` crate hands out `&Cell`s by them. So every
//! virtual thread has a real one. The executor and its hosts pass a baton, and only one of them
//! runs at a time.

use std::cell::{Cell, OnceCell};
use std::io;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::{Builder, JoinHandle};

use super::fiber::{self, Storage};

thread_local! {
    /// Whether this thread is a host, and its virtual thread has not ended.
    static IS_HOST: Cell<bool> = const { Cell::new(false) };
    /// Whether `std` is destroying this host's thread-locals.
    static IS_EXITING: Cell<bool> = const { Cell::new(false) };
    /// A host's first thread-local, which `std` therefore destroys after the program's.
    static FINISHER: OnceCell<Finisher> = const { OnceCell::new() };
}

/// Whether the caller is a virtual thread.
#[inline]
pub fn is_inside() -> bool {
    IS_HOST.get()
}

/// Whether the caller is the destructor of one of `std`'s thread-locals. It must not be unwound,
/// or `std` aborts.
pub fn is_exiting() -> bool {
    IS_EXITING.get()
}

/// Hands the baton back to the executor, and waits for it.
#[cold]
pub fn suspend() {
    FINISHER.with(|finisher| finisher.get().expect("only a host suspends").0.suspend());
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Running,
    Suspended,
    Finished,
    /// The host is to end outside any run.
    Dismissed,
    /// The host must never go on, nor free its stack or its thread-locals.
    Abandoned,
}

/// `std`'s lock and condition variable use no thread-local while they wait, unlike `parking_lot`'s.
/// A fiber may be using the waiter's.
struct Baton {
    state: Mutex<State>,
    passed: Condvar,
}

impl Baton {
    fn set(&self, next: State) -> MutexGuard<'_, State> {
        let mut state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        *state = next;
        self.passed.notify_one();
        state
    }

    fn wait_out(&self, state: MutexGuard<'_, State>, old: State) -> State {
        *self.passed.wait_while(state, |now| *now == old).unwrap_or_else(PoisonError::into_inner)
    }

    /// Sets the state, and waits until the other side sets another.
    fn pass(&self, next: State) -> State {
        self.wait_out(self.set(next), next)
    }

    fn suspend(&self) {
        match self.pass(State::Suspended) {
            State::Abandoned => fiber::leak_thread(),
            state => IS_HOST.set(state == State::Running),
        }
    }
}

struct Finisher(Arc<Baton>);

impl Drop for Finisher {
    fn drop(&mut self) {
        IS_HOST.set(false);
        drop(self.0.set(State::Finished));
    }
}

/// A suspended OS thread. Dropping one that has never been resumed lets it end.
pub struct Host {
    baton: Arc<Baton>,
    thread: Option<JoinHandle<()>>,
}

impl Host {
    /// Starts a thread that calls `prepare` at once, and `main` when it is first resumed. Until
    /// then a fiber may borrow its storage, on the platforms that have fibers.
    pub fn spawn(
        stack_size: usize,
        prepare: impl FnOnce() + Send + 'static,
        main: fn(),
    ) -> io::Result<(Self, Option<Storage>)> {
        let baton = Arc::new(Baton { state: Mutex::new(State::Running), passed: Condvar::new() });
        let storage = Arc::new(Mutex::new(None));
        let (their_baton, their_storage) = (Arc::clone(&baton), Arc::clone(&storage));
        let thread = Builder::new().stack_size(stack_size).spawn(move || {
            FINISHER.with(|finisher| _ = finisher.set(Finisher(their_baton)));
            IS_HOST.set(true);
            prepare();
            fiber::lend_storage(|storage| {
                *their_storage.lock().unwrap_or_else(PoisonError::into_inner) = storage;
                suspend();
            });
            if is_inside() {
                main();
            }
            IS_EXITING.set(true);
        })?;
        baton.wait_out(baton.state.lock().unwrap_or_else(PoisonError::into_inner), State::Running);
        let storage = storage.lock().unwrap_or_else(PoisonError::into_inner).take();
        Ok((Self { baton, thread: Some(thread) }, storage))
    }

    /// Runs the thread until it suspends. True if it has ended instead.
    #[cold]
    pub fn resume(&mut self) -> bool {
        let is_finished = self.baton.pass(State::Running) == State::Finished;
        if let Some(thread) = self.thread.take_if(|_| is_finished) {
            // The destructors of C's thread-specific data come after `std`'s.
            _ = thread.join();
        }
        is_finished
    }

    /// Leaks the thread's stack and thread-locals, from which other threads may still borrow.
    pub fn abandon(mut self) {
        drop(self.baton.set(State::Abandoned));
        std::mem::forget(self.thread.take());
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        if self.thread.is_some() {
            drop(self.baton.set(State::Dismissed));
        }
    }
}
