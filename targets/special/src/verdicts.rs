//! Tests on which the schedule has no bearing.

use std::fs::{self, File};
use std::hint::black_box;
use std::io::{self, Read};
use std::{env, process, thread};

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

/// An error that names the call which blocks.
#[test]
fn blocks_on_a_pipe() {
    let (mut reader, _writer) = io::pipe().unwrap();
    let reading = thread::spawn(move || reader.read_exact(&mut [0]));
    reading.join().unwrap().unwrap();
}

/// Clean with `--cpus 3`; otherwise it fails on every schedule.
#[test]
fn needs_three_cpus() {
    let cores = || thread::available_parallelism().unwrap().get();
    assert_eq!(cores(), 3);
    assert_eq!(thread::spawn(cores).join().unwrap(), 3);
}

/// An error that names the call: it blocks in the kernel, where racefuzz has no say.
#[test]
fn blocks_on_a_file_lock() {
    // Any file will do, but runs side by side must not share it.
    let path = env::temp_dir().join(format!("blocks-on-a-file-lock-{}", process::id()));
    let (first, second) = (File::create(&path).unwrap(), File::open(&path).unwrap());
    fs::remove_file(path).unwrap();
    first.lock().unwrap();
    thread::spawn(move || second.lock()).join().unwrap().unwrap();
}
