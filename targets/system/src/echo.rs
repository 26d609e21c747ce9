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

/// On one thread, a server that counts a message after echoing it may do so after the client has looked.
mod counted_late {
    use super::*;

    async fn echo_and_count(counts_first: bool) {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let mut client = TcpStream::connect(listener.local_addr().unwrap()).await.unwrap();
        let served = Arc::new(tokio::sync::Mutex::new(0));
        let count = Arc::clone(&served);
        tokio::spawn(async move {
            let (mut stream, _) = listener.accept().await.unwrap();
            let byte = stream.read_u8().await.unwrap();
            *count.lock().await += u32::from(counts_first);
            stream.write_u8(byte).await.unwrap();
            tokio::task::yield_now().await;
            *count.lock().await += u32::from(!counts_first);
        });
        client.write_u8(7).await.unwrap();
        assert_eq!(client.read_u8().await.unwrap(), 7);
        assert_eq!(*served.lock().await, 1);
    }

    #[tokio::test]
    async fn panic() {
        echo_and_count(false).await;
    }

    #[tokio::test]
    async fn clean() {
        echo_and_count(true).await;
    }
}
