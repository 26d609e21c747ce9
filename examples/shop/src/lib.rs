//! A shop that takes orders from many tasks, and ships them from one.
//!
//! It is all safe Rust, everything shared is behind a lock or a channel, and `cargo test` passes. It
//! has two concurrency bugs all the same: `cargo racefuzz test` makes both happen.

use std::{error, fmt};

use tokio::sync::{Mutex, Notify, mpsc};

/// Who an order is for.
pub type Customer = &'static str;

/// A shop with one kind of item, which must never be sold twice.
#[derive(Debug)]
pub struct Shop {
    stock: Mutex<i32>,
    orders: mpsc::UnboundedSender<Customer>,
    queue: Mutex<mpsc::UnboundedReceiver<Customer>>,
    shipped: Mutex<Vec<Customer>>,
    closing: Notify,
}

impl Shop {
    /// Opens a shop with so many items.
    pub fn new(stock: u16) -> Self {
        let (orders, queue) = mpsc::unbounded_channel();
        Self {
            stock: Mutex::new(stock.into()),
            orders,
            queue: Mutex::new(queue),
            shipped: Mutex::default(),
            closing: Notify::new(),
        }
    }

    /// How many items are left.
    pub async fn stock(&self) -> i32 {
        *self.stock.lock().await
    }

    /// Sets an item aside for `customer`, if there is one, and queues it for shipping.
    pub async fn order(&self, customer: Customer) -> Result<(), SoldOut> {
        if self.stock().await == 0 {
            return Err(SoldOut);
        }
        *self.stock.lock().await -= 1;
        self.orders.send(customer).expect("the shop keeps its queue");
        Ok(())
    }

    /// Ships orders as they come until the shop closes, and then those that are left.
    pub async fn ship_orders(&self) {
        let mut queue = self.queue.lock().await;
        loop {
            let ship_next = async {
                let customer = queue.recv().await.expect("the shop keeps its sender");
                self.ship(customer).await;
            };
            tokio::select! {
                biased;
                () = self.closing.notified() => break,
                () = ship_next => {}
            }
        }
        while let Ok(customer) = queue.try_recv() {
            self.ship(customer).await;
        }
    }

    async fn ship(&self, customer: Customer) {
        self.shipped.lock().await.push(customer);
    }

    /// Has [`Self::ship_orders`] finish.
    pub fn close(&self) {
        self.closing.notify_one();
    }

    /// Whose orders have been shipped.
    pub async fn shipped(&self) -> Vec<Customer> {
        self.shipped.lock().await.clone()
    }
}

/// The shop has no item left.
#[derive(Debug, PartialEq, Eq)]
pub struct SoldOut;

impl fmt::Display for SoldOut {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("sold out")
    }
}

impl error::Error for SoldOut {}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use tokio::spawn;

    use super::*;

    async fn order(shop: Arc<Shop>, customer: Customer) -> Result<(), SoldOut> {
        shop.order(customer).await
    }

    #[tokio::test]
    async fn orders_come_out_of_stock() {
        let shop = Arc::new(Shop::new(5));
        let alice = spawn(order(shop.clone(), "alice"));
        let bob = spawn(order(shop.clone(), "bob"));
        assert_eq!([alice.await.unwrap(), bob.await.unwrap()], [Ok(()), Ok(())]);
        assert_eq!(shop.stock().await, 3);
    }

    #[tokio::test]
    async fn last_item_is_sold_once() {
        let shop = Arc::new(Shop::new(1));
        let alice = spawn(order(shop.clone(), "alice"));
        let bob = spawn(order(shop.clone(), "bob"));
        let orders = [alice.await.unwrap(), bob.await.unwrap()];
        let stock = shop.stock().await;
        assert!(stock >= 0, "oversold: the stock is {stock}");
        assert!(orders.contains(&Err(SoldOut)));
    }

    #[tokio::test]
    async fn closing_loses_no_order() {
        let shop = Arc::new(Shop::new(1));
        let warehouse = shop.clone();
        let shipping = spawn(async move { warehouse.ship_orders().await });
        spawn(order(shop.clone(), "alice")).await.unwrap().unwrap();
        shop.close();
        shipping.await.unwrap();
        assert_eq!(shop.shipped().await, ["alice"], "an order was taken, but never shipped");
    }
}
