//! The shims have the real types' auto traits. One too many for threads would be unsound, and one
//! too few stops code from compiling.

use std::cell::Cell;
use std::marker::{PhantomData, PhantomPinned};
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::rc::Rc;

const TRAITS: [&str; 5] = ["Send", "Sync", "Unpin", "UnwindSafe", "RefUnwindSafe"];

/// An inherent constant wins over a trait's, but only where its bound holds.
struct Probe<T, const TRAIT: usize>(PhantomData<T>);

trait Otherwise {
    const HOLDS: bool = false;
}

impl<T, const TRAIT: usize> Otherwise for Probe<T, TRAIT> {}

macro_rules! probes {
    ($($index:literal $bound:ident),*) => {
        $(impl<T: $bound> Probe<T, $index> {
            const HOLDS: bool = true;
        })*

        macro_rules! traits_of {
            ($type:ty) => { [$(Probe::<$type, $index>::HOLDS),*] };
        }
    };
}

probes!(0 Send, 1 Sync, 2 Unpin, 3 UnwindSafe, 4 RefUnwindSafe);

/// Each type's name and traits, with `lib`, `parking_lot` and `T` as they are in scope.
macro_rules! survey {
    () => {{
        use lib::sync::{self, atomic, mpsc};
        use lib::{collections, thread};
        survey![
            sync::Arc<T>, sync::Weak<T>, sync::Mutex<T>, sync::MutexGuard<'static, T>,
            sync::RwLock<T>, sync::RwLockReadGuard<'static, T>, sync::RwLockWriteGuard<'static, T>,
            sync::Condvar, sync::Barrier, sync::Once, sync::OnceLock<T>, sync::LazyLock<T>,
            sync::LazyLock<u8, T>, atomic::AtomicBool, atomic::AtomicUsize, atomic::AtomicPtr<T>,
            mpsc::Sender<T>, mpsc::SyncSender<T>, mpsc::Receiver<T>, mpsc::IntoIter<T>,
            mpsc::Iter<'static, T>, thread::Builder, thread::Thread, thread::ThreadId,
            thread::JoinHandle<T>, thread::ScopedJoinHandle<'static, T>, thread::LocalKey<T>,
            thread::Scope<'static, 'static>, lib::time::Instant, lib::cell::UnsafeCell<T>,
            lib::cell::Cell<T>, collections::HashMap<u8, T>, collections::HashSet<T>,
            parking_lot::Mutex<T>, parking_lot::MutexGuard<'static, T>, parking_lot::RwLock<T>,
            parking_lot::RwLockReadGuard<'static, T>, parking_lot::ReentrantMutex<T>,
            parking_lot::FairMutex<T>, parking_lot::Condvar, parking_lot::Once
        ]
    }};
    ($($type:ty),+) => { [$((stringify!($type), traits_of!($type))),+] };
}

macro_rules! compare {
    ($($argument:ty),*) => { [$({
        type T = $argument;
        let real = { use std as lib; survey!() };
        let shims = { use racefuzz::{self as lib, parking_lot}; survey!() };
        (stringify!($argument), real, shims)
    }),*] };
}

#[test]
fn they_are_those_of_the_real_types() {
    type OnlySync = std::sync::MutexGuard<'static, u8>;
    let mut faults = Vec::new();
    for (argument, real, shims) in
        compare!(u8, Cell<u8>, OnlySync, Rc<u8>, PhantomPinned, &'static mut u8)
    {
        for ((name, real), (_, shim)) in real.into_iter().zip(shims) {
            for (index, bound) in TRAITS.into_iter().enumerate() {
                let is_about_threads = index < 2;
                if real[index] != shim[index] && (real[index] || is_about_threads) {
                    faults.push(format!("{name}: {bound} is {} for T = {argument}", shim[index]));
                }
            }
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}
