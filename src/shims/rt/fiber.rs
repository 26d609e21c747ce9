//! Stacks, and switching between them.

#![allow(unsafe_code)]

use std::cell::Cell;
use std::io;
use std::mem::ManuallyDrop;
use std::ptr::NonNull;

use corosensei::stack::DefaultStack;
use corosensei::{Coroutine, CoroutineResult, Yielder};

thread_local! {
    /// The way out of the fiber that is running on this OS thread.
    static YIELDER: Cell<Option<NonNull<Yielder<(), ()>>>> = const { Cell::new(None) };
}

/// Whether the caller is on a fiber.
#[inline]
pub fn is_inside() -> bool {
    YIELDER.get().is_some()
}

/// Stops the running fiber until it is resumed.
#[inline]
pub fn suspend() {
    let yielder = YIELDER.take().expect("only a fiber suspends");
    // SAFETY: the pointer is set only while its fiber runs, and it points into that fiber's stack.
    unsafe { yielder.as_ref() }.suspend(());
    YIELDER.set(Some(yielder));
}

/// A function on a stack of its own. Dropping it leaks the stack, since others may still borrow
/// from it; a finished one goes to [`Stacks::recycle`].
pub struct Fiber {
    coroutine: ManuallyDrop<Coroutine<(), (), (), DefaultStack>>,
    is_oversized: bool,
}

impl Fiber {
    /// Runs it until it suspends. True if it has finished instead.
    #[inline]
    pub fn resume(&mut self) -> bool {
        matches!(self.coroutine.resume(()), CoroutineResult::Return(()))
    }
}

/// Stacks of one size. They are kept, since mapping one costs more than a short run.
pub struct Stacks {
    size: usize,
    free: Vec<DefaultStack>,
}

impl Stacks {
    pub fn new(size: usize) -> Self {
        Self { size, free: Vec::new() }
    }

    /// Gives a fiber with at least `size` bytes of stack. `main` must not unwind.
    pub fn start(&mut self, size: usize, main: fn()) -> io::Result<Fiber> {
        let is_oversized = size > self.size;
        let pooled = if is_oversized { None } else { self.free.pop() };
        let stack = pooled.map_or_else(|| map(size.max(self.size)), Ok)?;
        let coroutine = Coroutine::with_stack(stack, move |yielder: &Yielder<(), ()>, ()| {
            YIELDER.set(Some(yielder.into()));
            main();
            YIELDER.set(None);
        });
        Ok(Fiber { coroutine: ManuallyDrop::new(coroutine), is_oversized })
    }

    /// Takes back the stack of a finished fiber.
    pub fn recycle(&mut self, fiber: Fiber) {
        let stack = ManuallyDrop::into_inner(fiber.coroutine).into_stack();
        if !fiber.is_oversized {
            self.free.push(stack);
        }
    }
}

fn map(size: usize) -> io::Result<DefaultStack> {
    /// Room for the executor's own frames and for unwinding, however little is asked for.
    const LEAST: usize = 64 << 10;
    // corosensei panics on a size that overflows when it is rounded up.
    DefaultStack::new(size.clamp(LEAST, isize::MAX as usize))
}
