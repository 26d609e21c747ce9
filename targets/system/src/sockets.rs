//! Blocking sockets on loopback.

use std::io::{ErrorKind, Read, Write};
use std::net::{TcpListener, TcpStream, UdpSocket};
use std::os::unix::net::{UnixListener, UnixStream};
use std::thread;
use std::time::Duration;

/// Small writes, which Nagle's algorithm would hold back, and then one of many segments.
#[test]
fn clean_tcp() {
    const LARGE: usize = 200_000;
    let listener = TcpListener::bind("localhost:0").unwrap();
    let mut client = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    let server = thread::spawn(move || {
        let (mut stream, _) = listener.accept().unwrap();
        for _ in 0..20 {
            stream.read_exact(&mut [0; 2]).unwrap();
            stream.write_all(b"!").unwrap();
        }
        stream.read_to_end(&mut Vec::with_capacity(LARGE + 1)).unwrap()
    });
    client.set_read_timeout(Some(Duration::from_millis(10))).unwrap();
    for _ in 0..20 {
        client.write_all(b"a").and_then(|()| client.write_all(b"b")).unwrap();
        client.read_exact(&mut [0]).unwrap();
    }
    client.write_all(&vec![0; LARGE]).unwrap();
    drop(client);
    assert_eq!(server.join().unwrap(), LARGE);
}

/// So much that TCP would tune itself by real time, and no two runs would read the same amounts.
#[test]
fn clean_tcp_megabytes() {
    const HUGE: usize = 8 << 20;
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let mut client = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    thread::spawn(move || client.write_all(&vec![0; HUGE]).unwrap());
    assert_eq!(listener.accept().unwrap().0.read_to_end(&mut Vec::new()).unwrap(), HUGE);
}

#[test]
fn clean_udp() {
    let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
    socket.set_read_timeout(Some(Duration::from_secs(3600))).unwrap();
    assert_eq!(socket.recv(&mut [0; 4]).unwrap_err().kind(), ErrorKind::WouldBlock);
    thread::scope(|scope| {
        scope.spawn(|| socket.send_to(b"ping", socket.local_addr().unwrap()).unwrap());
        assert_eq!(socket.recv(&mut [0; 8]).unwrap(), 4);
    });
}

#[test]
fn clean_unix() {
    let path = std::env::temp_dir().join("socket");
    let listener = UnixListener::bind(&path).unwrap();
    thread::spawn(move || UnixStream::connect(path).unwrap().write_all(b"ping").unwrap());
    assert_eq!(listener.accept().unwrap().0.read_to_end(&mut Vec::new()).unwrap(), 4);
}
