//! A test that uses all that the rules and markers name in `std`.
//!
//! It is no module: the command compiles it with the user's toolchain and reads it, but never runs it.

use std::backtrace::Backtrace;
use std::cell::Cell;
use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::hint::black_box;
use std::pin::Pin;
use std::sync::atomic::{AtomicI32, AtomicU32, Ordering::SeqCst};
use std::sync::{Arc, Barrier, Condvar, Mutex, Once, RwLock, RwLockWriteGuard, mpsc};
use std::{panic, thread};

/// A value that the optimiser knows nothing of.
fn any<T>() -> T {
    black_box(None).unwrap()
}

#[test]
fn locks() {
    let (mutex, lock) = (any::<&Mutex<u8>>(), any::<&RwLock<u8>>());
    drop(any::<&Condvar>().wait(mutex.lock().unwrap()));
    black_box(mutex.try_lock().is_ok() && mutex.is_poisoned());
    black_box(lock.read().is_ok() && lock.try_read().is_ok() && lock.try_write().is_ok());
    drop(RwLockWriteGuard::downgrade(lock.write().unwrap()));
    any::<&Once>().call_once(thread::park);
}

#[test]
fn atomics() {
    let (signed, unsigned) = (any::<&AtomicI32>(), any::<&AtomicU32>());
    black_box((signed.fetch_min(any(), SeqCst), signed.fetch_max(any(), SeqCst)));
    black_box((unsigned.fetch_min(any(), SeqCst), unsigned.fetch_max(any(), SeqCst)));
    black_box(any::<Arc<String>>().clone());
}

#[test]
fn threads() {
    thread_local!(static LOCAL: Cell<String> = Cell::default());
    let (sender, receiver) = mpsc::channel();
    black_box(thread::spawn(move || sender.send(LOCAL.take())).is_finished());
    thread::scope(|scope| drop(scope.spawn(|| any::<&Barrier>().wait())));
    println!("{:?}", black_box(HashMap::from([(1, receiver.recv())])));
    black_box(Backtrace::capture());
    black_box(is_x86_feature_detected!("avx2"));
}

#[test]
fn markers() {
    let table = any::<HashMap<String, String>>();
    table.values().for_each(|value| _ = black_box(value.len()));
    black_box(table.get(any::<&str>()));
    black_box(RandomState::new().hash_one(any::<&str>()));
    black_box(any::<&AtomicU32>().compare_exchange_weak(0, 1, SeqCst, SeqCst).is_ok());
    black_box(panic::catch_unwind(|| panic::resume_unwind(any())).is_ok());

    let future = async { any::<Pin<Box<dyn Future<Output = ()>>>>().await };
    black_box::<Box<dyn Future<Output = ()>>>(Box::new(future));
}
