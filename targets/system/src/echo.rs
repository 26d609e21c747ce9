//! A tokio echo server that counts the bytes which it has served.
//!
//! With the bug, a connection's task reads the count, lets go of the lock, and then stores the sum.
//! If the other task reads in between, one message goes uncounted.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

const MESSAGE: &[u8] = b"hello";

async fn serve(listener: TcpListener, served: Arc<Mutex<usize>>, count: fn(&Mutex<usize>, usize)) {
    while let Ok((mut stream, _)) = listener.accept().await {
        let served = Arc::clone(&served);
        tokio::spawn(async move {
            let mut buffer = [0; 64];
            while let Ok(length @ 1..) = stream.read(&mut buffer).await {
                count(&served, length);
                stream.write_all(&buffer[..length]).await.unwrap();
            }
        });
    }
}

async fn two_clients(count: fn(&Mutex<usize>, usize)) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    let served = Arc::new(Mutex::new(0));
    tokio::spawn(serve(listener, Arc::clone(&served), count));
    let client = || async move {
        let mut stream = TcpStream::connect(address).await.unwrap();
        stream.write_all(MESSAGE).await.unwrap();
        let mut echo = [0; MESSAGE.len()];
        stream.read_exact(&mut echo).await.unwrap();
        assert_eq!(echo, MESSAGE);
    };
    for client in [tokio::spawn(client()), tokio::spawn(client())] {
        tokio::time::timeout(Duration::from_secs(5), client).await.unwrap().unwrap();
    }
    assert_eq!(*served.lock().unwrap(), 2 * MESSAGE.len());
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn panic() {
    two_clients(|served, length| {
        let before = *served.lock().unwrap();
        *served.lock().unwrap() = before + length;
    })
    .await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn clean() {
    two_clients(|served, length| *served.lock().unwrap() += length).await;
}

/// `notify_waiters` wakes only those who wait already. The idle I/O driver must not hide that.
#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn deadlock_beside_the_driver() {
    let _listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let notify = Arc::new(tokio::sync::Notify::new());
    let notifier = Arc::clone(&notify);
    tokio::spawn(async move { notifier.notify_waiters() });
    notify.notified().await;
}
