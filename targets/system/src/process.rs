//! Changes to the process that no reset undoes. Each test fails if an earlier run's have lasted.

use std::io::Read;
use std::os::fd::AsRawFd;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

use crate::twice;

fn change_the_mask() {
    // SAFETY: this call has no preconditions.
    assert_ne!(unsafe { libc::umask(0o707) }, 0o707);
}

#[test]
fn clean_umask() {
    twice(|| {});
    change_the_mask();
}

#[test]
fn panic_after_umask() {
    change_the_mask();
    let count = AtomicU32::new(0);
    twice(|| count.store(count.load(SeqCst) + 1, SeqCst));
    assert_eq!(count.into_inner(), 2);
}

#[test]
fn clean_signal_handler() {
    static HEARD: AtomicU32 = AtomicU32::new(0);
    extern "C" fn hear(_: i32) {
        HEARD.fetch_add(1, SeqCst);
    }
    // SAFETY: the handler only touches an atomic.
    unsafe {
        assert_eq!(libc::signal(libc::SIGUSR1, hear as *const () as usize), libc::SIG_DFL);
        twice(|| _ = libc::raise(libc::SIGUSR1));
    }
    assert_eq!(HEARD.load(SeqCst), 2);
}

#[test]
fn clean_redirected_output() {
    let (mut reader, writer) = std::io::pipe().unwrap();
    let mut said = [0; 4];
    // SAFETY: standard output is put back, and the pointer and length are those of a string.
    unsafe {
        let saved = libc::dup(1);
        libc::dup2(writer.as_raw_fd(), 1);
        twice(|| _ = libc::write(1, b"hi".as_ptr().cast(), 2));
        libc::dup2(saved, 1);
    }
    reader.read_exact(&mut said).unwrap();
    assert_eq!(&said, b"hihi");
}
