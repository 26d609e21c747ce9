//! Tests on which the schedule has no bearing.

use std::hint::black_box;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener};
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::{process, thread};

/// Reported as failing on every schedule.
#[test]
fn always_fails_with_threads() {
    let sum = thread::spawn(|| 2 + 2).join().unwrap();
    assert_eq!(sum, 5);
}

/// Has nothing concurrent in it, but must not pass in silence.
#[test]
fn always_fails_without_threads() {
    assert_eq!(black_box(2) + 2, 5);
}

/// Skipped.
#[test]
fn passes_without_threads() {
    assert_eq!(black_box(2) + 2, 4);
}

/// Not run.
#[test]
#[ignore = "fails if it is run"]
fn ignored() {
    thread::spawn(|| panic!("an ignored test was run")).join().unwrap();
}

/// An error that names the call: its client would have to come from another process.
#[test]
fn waits_for_a_client() {
    let name = format!("waits-for-a-client-{}", process::id());
    let listener = UnixListener::bind_addr(&SocketAddr::from_abstract_name(name).unwrap()).unwrap();
    thread::spawn(move || listener.accept()).join().unwrap().unwrap();
}

/// Clean with `--cpus 3`; otherwise it fails on every schedule.
#[test]
fn needs_three_cpus() {
    let cores = || thread::available_parallelism().unwrap().get();
    assert_eq!(cores(), 3);
    assert_eq!(thread::spawn(cores).join().unwrap(), 3);
}

/// An error that says where two runs part: the processor's time stamp is not controlled.
#[test]
fn follows_the_time_stamp() {
    let (even, odd) = (AtomicU32::new(0), AtomicU32::new(0));
    thread::spawn(|| {}).join().unwrap();
    for _ in 0..64 {
        // SAFETY: every x86-64 processor has this instruction.
        let stamp = unsafe { std::arch::x86_64::_rdtsc() };
        if stamp.count_ones().is_multiple_of(2) {
            black_box(&even).load(SeqCst);
        } else {
            black_box(&odd).store(1, SeqCst);
        }
    }
}

/// An error, and no finding: each run but the first fails over the folder that `LITTER` names.
#[test]
fn leaves_a_folder_behind() {
    thread::spawn(|| {}).join().unwrap();
    std::env::var_os("LITTER").into_iter().for_each(|path| std::fs::create_dir(path).unwrap());
}
