//! Data races that a detector misses if it believes every lock and call that it sees.

use std::hint::black_box;
use std::io::{Read, Write};
use std::{fs, io};

use crate::support::{Plain, concurrently};

/// Two threads write one variable, each between two calls of `bystander`.
fn write_around(bystander: fn()) {
    let value = Plain::new(0);
    let write = || {
        bystander();
        // SAFETY: none; nothing that the program means orders the two writes.
        unsafe { *value.get() += 1 };
        bystander();
    };
    concurrently(write, write);
}

#[test]
fn data_race_between_prints() {
    write_around(|| println!("working"));
}

#[test]
fn data_race_between_allocations() {
    write_around(|| drop(black_box(vec![0_u8; 100])));
}

#[test]
fn data_race_between_system_calls() {
    write_around(|| _ = fs::metadata("."));
}

/// The kernel fills a buffer while another thread compares it.
#[test]
fn data_race_of_read_and_memcmp() {
    let (buffer, (mut reader, mut writer)) = (Plain::new([0_u8; 100]), io::pipe().unwrap());
    writer.write_all(&[1; 100]).unwrap();
    concurrently(
        // SAFETY: none; the other thread may be reading the buffer.
        || reader.read_exact(unsafe { &mut *buffer.get() }).unwrap(),
        // SAFETY: none; the kernel may be writing it.
        || _ = black_box(black_box(unsafe { &(&*buffer.get())[..] }) == black_box(&[2; 100][..])),
    );
}

/// A byte in a pipe is a message, and does order what came before it.
#[test]
fn clean_handover_through_a_pipe() {
    let (value, (mut reader, mut writer)) = (Plain::new(0), io::pipe().unwrap());
    concurrently(
        || {
            // SAFETY: the other thread waits for the byte.
            unsafe { *value.get() = 1 };
            writer.write_all(&[1]).unwrap();
        },
        || {
            reader.read_exact(&mut [0]).unwrap();
            // SAFETY: the byte has come, so the other thread is done.
            assert_eq!(unsafe { *value.get() }, 1);
        },
    );
}
