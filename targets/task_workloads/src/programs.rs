use std::sync::Arc;

use tokio::sync::{Mutex, mpsc, oneshot};

/// Each of `tasks` tasks takes one async mutex `turns` times.
pub async fn mutex(tasks: usize, turns: usize) {
    let count = Arc::new(Mutex::new(0));
    let add = |count: Arc<Mutex<usize>>| async move {
        for _ in 0..turns {
            *count.lock().await += 1;
        }
    };
    let adders: Vec<_> = (0..tasks).map(|_| tokio::spawn(add(count.clone()))).collect();
    for adder in adders {
        adder.await.unwrap();
    }
    assert_eq!(*count.lock().await, tasks * turns);
}

/// Two producers each send `items` items through a channel that has room for two.
pub async fn channel(items: usize) {
    let (sender, mut receiver) = mpsc::channel(2);
    let produce = |sender: mpsc::Sender<usize>| async move {
        for _ in 0..items {
            sender.send(1).await.unwrap();
        }
    };
    let producers = [sender.clone(), sender].map(|sender| tokio::spawn(produce(sender)));
    let mut sum = 0;
    while let Some(item) = receiver.recv().await {
        sum += item;
    }
    for producer in producers {
        producer.await.unwrap();
    }
    assert_eq!(sum, 2 * items);
}

/// Each of `clients` tasks sends a server one request, and waits for the reply.
pub async fn requests(clients: usize) {
    let (requests, mut inbox) = mpsc::unbounded_channel::<(usize, oneshot::Sender<usize>)>();
    let server = tokio::spawn(async move {
        while let Some((number, reply)) = inbox.recv().await {
            reply.send(number + 1).unwrap();
        }
    });
    let ask = |number| {
        let requests = requests.clone();
        tokio::spawn(async move {
            let (reply, answer) = oneshot::channel();
            requests.send((number, reply)).unwrap();
            assert_eq!(answer.await.unwrap(), number + 1);
        })
    };
    let clients: Vec<_> = (0..clients).map(ask).collect();
    drop(requests);
    for client in clients {
        client.await.unwrap();
    }
    server.await.unwrap();
}
