//! smol's reactor, which makes its system calls from inline assembly and times them by `timerfd`.

use std::net::{TcpListener, TcpStream};
use std::time::{Duration, Instant};

use async_io::{Async, Timer, block_on};
use futures_lite::{AsyncReadExt, AsyncWriteExt, future};
use rustix::time::{ClockId, clock_gettime};

const HOUR: Duration = Duration::from_secs(3600);

#[test]
fn clean_timers() {
    let start = Instant::now();
    crate::twice(|| _ = block_on(Timer::after(HOUR)));
    assert!((HOUR..2 * HOUR).contains(&start.elapsed()));
}

#[test]
fn clean_sockets() {
    let listener = Async::<TcpListener>::bind(([127, 0, 0, 1], 0)).unwrap();
    let address = listener.get_ref().local_addr().unwrap();
    let client = async {
        Async::<TcpStream>::connect(address).await.unwrap().write_all(b"ping").await.unwrap();
    };
    let server = async {
        let mut said = String::new();
        listener.accept().await.unwrap().0.read_to_string(&mut said).await.unwrap();
        said
    };
    assert_eq!(block_on(future::zip(client, server)).1, "ping");
}

/// `rustix` reads the clock through the vDSO, and not through libc.
#[test]
fn clean_clock() {
    let start = clock_gettime(ClockId::Monotonic).tv_sec;
    crate::twice(|| std::thread::sleep(HOUR));
    assert!((3600..3602).contains(&(clock_gettime(ClockId::Monotonic).tv_sec - start)));
}
