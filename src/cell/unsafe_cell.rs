//! loom's `UnsafeCell`.
#![allow(unsafe_code)]

use std::fmt;

use racefuzz_core::engine::{Op, OpKind};

use super::{Access, Identity, constructors};

/// Stands in for [`std::cell::UnsafeCell`], with loom's methods, which say whether they write.
///
/// An access lasts for the whole closure, or until its pointer is dropped. In a run, one that
/// overlaps another panics, unless both only read.
pub struct UnsafeCell<T: ?Sized> {
    identity: Identity,
    value: std::cell::UnsafeCell<T>,
}

constructors!(UnsafeCell);

impl<T> UnsafeCell<T> {
    const fn with_identity(identity: Identity, value: T) -> Self {
        Self { identity, value: std::cell::UnsafeCell::new(value) }
    }
}

impl<T: ?Sized> UnsafeCell<T> {
    /// Calls `f` with a pointer to read through.
    #[track_caller]
    pub fn with<F: FnOnce(*const T) -> R, R>(&self, f: F) -> R {
        self.get().with(f)
    }

    /// Calls `f` with a pointer to write through.
    #[track_caller]
    pub fn with_mut<F: FnOnce(*mut T) -> R, R>(&self, f: F) -> R {
        self.get_mut().with(f)
    }

    /// A pointer to read through.
    #[track_caller]
    pub fn get(&self) -> ConstPtr<T> {
        ConstPtr { pointer: self.value.get(), _borrow: Borrow::begin(&self.identity, OpKind::Read) }
    }

    /// A pointer to write through.
    #[track_caller]
    pub fn get_mut(&self) -> MutPtr<T> {
        MutPtr { pointer: self.value.get(), _borrow: Borrow::begin(&self.identity, OpKind::Write) }
    }
}

impl<T: ?Sized> fmt::Debug for UnsafeCell<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.value.fmt(f)
    }
}

/// The accesses to one cell that are under way in a run.
#[derive(Default)]
struct Borrows {
    readers: usize,
    writers: usize,
}

impl Borrows {
    fn of(&mut self, kind: OpKind) -> &mut usize {
        if kind.only_reads() { &mut self.readers } else { &mut self.writers }
    }
}

/// An access that counts among its cell's [`Borrows`].
#[derive(Debug)]
struct Borrow(Access);

impl Borrow {
    #[track_caller]
    fn begin(cell: &Identity, kind: OpKind) -> Option<Self> {
        let access = cell.begin(kind)?;
        let (readers, writers) = access.run()?.state_at(access.op.address, |all: &mut Borrows| {
            let others = (all.readers, all.writers);
            *all.of(kind) += 1;
            others
        });
        let borrow = Self(access);
        if !std::thread::panicking() {
            assert!(writers == 0, "the cell is accessed while it is being written");
            assert!(
                readers == 0 || kind.only_reads(),
                "the cell is written while it is being read"
            );
        }
        Some(borrow)
    }
}

impl Drop for Borrow {
    fn drop(&mut self) {
        let Op { kind, address, .. } = self.0.op;
        if let Some(run) = self.0.run() {
            run.state_at(address, |all: &mut Borrows| *all.of(kind) -= 1);
        }
    }
}

/// The pointer from [`UnsafeCell::get`].
#[derive(Debug)]
pub struct ConstPtr<T: ?Sized> {
    pointer: *const T,
    _borrow: Option<Borrow>,
}

impl<T: ?Sized> ConstPtr<T> {
    /// The value.
    ///
    /// # Safety
    /// As for dereferencing a raw pointer.
    pub unsafe fn deref(&self) -> &T {
        // SAFETY: by the caller's promise.
        unsafe { &*self.pointer }
    }

    /// Calls `f` with the raw pointer.
    pub fn with<F: FnOnce(*const T) -> R, R>(&self, f: F) -> R {
        f(self.pointer)
    }
}

/// The pointer from [`UnsafeCell::get_mut`].
#[derive(Debug)]
pub struct MutPtr<T: ?Sized> {
    pointer: *mut T,
    _borrow: Option<Borrow>,
}

impl<T: ?Sized> MutPtr<T> {
    /// The value.
    ///
    /// # Safety
    /// As for dereferencing a raw pointer mutably.
    #[expect(clippy::mut_from_ref, reason = "this is loom's signature")]
    pub unsafe fn deref(&self) -> &mut T {
        // SAFETY: by the caller's promise.
        unsafe { &mut *self.pointer }
    }

    /// Calls `f` with the raw pointer.
    pub fn with<F: FnOnce(*mut T) -> R, R>(&self, f: F) -> R {
        f(self.pointer)
    }
}
