//! Tests that are hard on their worker, or on each other.

use std::hint::black_box;
use std::process::Command;
use std::{env, fs, process};

fn shell(script: &str) {
    assert!(Command::new("sh").args(["-c", script]).status().unwrap().success());
}

fn kill_this_process() {
    shell(&format!("kill -KILL {}", process::id()));
}

#[test]
fn killed_under_some_schedules() {
    if app::overtakes() && app::overtakes() && app::overtakes() {
        kill_this_process();
    }
}

#[test]
fn killed_always() {
    kill_this_process();
}

#[test]
fn fills_memory() {
    let blocks: Vec<_> = (0..64).map(|_| black_box(vec![1_u8; 64 << 20])).collect();
    black_box(blocks);
}

#[test]
fn prints_a_lot() {
    app::count(1);
    shell("head -c 100000000 /dev/zero >&2");
    let line = "x".repeat(1 << 20);
    (0..100).for_each(|_| eprintln!("{line}"));
}

#[test]
fn never_ends() {
    loop {
        app::count(1000);
    }
}

/// Fails if another run of it is under way.
#[test]
fn needs_its_folder_to_itself() {
    let folder = env::var("FOLDER").unwrap();
    fs::create_dir(&folder).unwrap();
    app::count(200);
    fs::remove_dir(&folder).unwrap();
}
