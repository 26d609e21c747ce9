//! Pipes, `eventfd`, and the calls that wait for them.

use std::io::{IoSlice, Read, Write, pipe};
use std::os::fd::AsRawFd;
use std::thread;

use rustix::event::{self, EventfdFlags, FdSetElement, PollFd, PollFlags, Timespec, epoll};

/// One write of far more than a pipe holds.
#[test]
fn clean_full_pipe() {
    let (mut reader, mut writer) = pipe().unwrap();
    let sender = thread::spawn(move || writer.write(&vec![7; 200_000]).unwrap());
    let mut all = Vec::new();
    reader.read_to_end(&mut all).unwrap();
    assert_eq!((sender.join().unwrap(), all.len()), (200_000, 200_000));
}

#[test]
fn clean_full_pipe_in_parts() {
    let (mut reader, mut writer) = pipe().unwrap();
    let part = vec![7; 100_000];
    let sender = thread::spawn(move || writer.write_vectored(&[IoSlice::new(&part); 2]).unwrap());
    assert_eq!(reader.read_to_end(&mut Vec::new()).unwrap(), 200_000);
    assert_eq!(sender.join().unwrap(), 200_000);
}

/// Whichever thread writes first is taken to be the first.
#[test]
fn panic_order_of_writes() {
    let (mut reader, writer) = pipe().unwrap();
    thread::scope(|scope| {
        scope.spawn(|| (&writer).write_all(b"a").unwrap());
        scope.spawn(|| (&writer).write_all(b"b").unwrap());
    });
    let mut both = [0; 2];
    reader.read_exact(&mut both).unwrap();
    assert_eq!(&both, b"ab");
}

/// The reader waits for the end of a pipe whose writer it holds itself.
#[test]
fn deadlock_on_a_pipe() {
    let (mut reader, writer) = pipe().unwrap();
    thread::scope(|scope| _ = scope.spawn(|| (&writer).write_all(b"all").unwrap()));
    reader.read_to_end(&mut Vec::new()).unwrap();
}

#[test]
fn clean_waits() {
    let flag = event::eventfd(0, EventfdFlags::empty()).unwrap();
    let poll = |timeout| event::poll(&mut [PollFd::new(&flag, PollFlags::IN)], timeout).unwrap();
    assert_eq!(poll(Some(&Timespec { tv_sec: 3600, tv_nsec: 0 })), 0);
    thread::scope(|scope| {
        scope.spawn(|| assert_eq!(poll(None), 1));
        scope.spawn(|| {
            let instance = epoll::create(epoll::CreateFlags::empty()).unwrap();
            epoll::add(&instance, &flag, epoll::EventData::new_u64(9), epoll::EventFlags::IN)
                .unwrap();
            let mut events = Vec::with_capacity(1);
            epoll::wait(&instance, rustix::buffer::spare_capacity(&mut events), None).unwrap();
            assert_eq!(events[0].data.u64(), 9);
        });
        scope.spawn(|| {
            let (descriptor, mut set) = (flag.as_raw_fd(), [FdSetElement::default(); 16]);
            event::fd_set_insert(&mut set, descriptor);
            // SAFETY: the descriptor is open.
            let ready = unsafe { event::select(descriptor + 1, Some(&mut set), None, None, None) };
            assert_eq!(ready, Ok(1));
        });
        rustix::io::write(&flag, &1_u64.to_ne_bytes()).unwrap();
    });
}
