//! Child processes.

use std::io::{Read, Write};
use std::process::{Command, Stdio};
use std::sync::Mutex;
use std::thread;
use std::time::Duration;

/// One thread must read while the other writes, or both pipes fill.
#[test]
fn clean_through_cat() {
    let mut cat = Command::new("cat").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut input, mut output) = (cat.stdin.take().unwrap(), cat.stdout.take().unwrap());
    thread::spawn(move || input.write_all(&vec![1; 300_000]).unwrap());
    assert_eq!(output.read_to_end(&mut Vec::new()).unwrap(), 300_000);
    assert!(cat.wait().unwrap().success());
}

/// Virtual time must not run ahead of a child that takes real time.
#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn clean_within_a_timeout() {
    let status = tokio::process::Command::new("sleep").arg("0.1").status();
    assert!(
        tokio::time::timeout(Duration::from_secs(60), status).await.unwrap().unwrap().success()
    );
}

/// Each thread reads the count, has a child add one, and stores that.
#[test]
fn panic_lost_update() {
    let count = Mutex::new(String::from("0"));
    crate::twice(|| {
        let before = count.lock().unwrap().clone();
        let sum = Command::new("expr").args([&before, "+", "1"]).output().unwrap().stdout;
        *count.lock().unwrap() = String::from_utf8(sum).unwrap().trim().into();
    });
    assert_eq!(*count.lock().unwrap(), "2");
}
