//! Async locks.

/// The lock is given up between the check and the act, so both buyers see the last item.
mod check_then_act {
    use std::sync::Arc;
    use tokio::spawn;
    use tokio::sync::Mutex;
    use tokio::task::yield_now;

    async fn sell_one_to_two<F>(buy: impl Fn(Arc<Mutex<i32>>) -> F)
    where
        F: Future<Output = ()> + Send + 'static,
    {
        let stock = Arc::new(Mutex::new(1));
        for buyer in [spawn(buy(stock.clone())), spawn(buy(stock.clone()))] {
            buyer.await.unwrap();
        }
        assert_eq!(*stock.lock().await, 0);
    }

    #[tokio::test]
    async fn panic() {
        sell_one_to_two(|stock| async move {
            if *stock.lock().await > 0 {
                *stock.lock().await -= 1;
            }
        })
        .await;
    }

    #[tokio::test]
    async fn clean() {
        sell_one_to_two(|stock| async move {
            let mut left = stock.lock().await;
            yield_now().await;
            if *left > 0 {
                *left -= 1;
            }
        })
        .await;
    }
}

/// Each task takes its first lock before either takes its second.
mod lock_order {
    use std::sync::Arc;
    use tokio::spawn;
    use tokio::sync::Mutex;

    async fn both(first: Arc<Mutex<()>>, second: Arc<Mutex<()>>) {
        let _first = first.lock().await;
        let _second = second.lock().await;
    }

    #[tokio::test]
    async fn deadlock() {
        let (a, b) = (Arc::new(Mutex::new(())), Arc::new(Mutex::new(())));
        for task in [spawn(both(a.clone(), b.clone())), spawn(both(b, a))] {
            task.await.unwrap();
        }
    }

    #[tokio::test]
    async fn clean() {
        let (a, b) = (Arc::new(Mutex::new(())), Arc::new(Mutex::new(())));
        for task in [spawn(both(a.clone(), b.clone())), spawn(both(a, b))] {
            task.await.unwrap();
        }
    }
}
