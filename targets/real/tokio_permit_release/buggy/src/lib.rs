#![cfg(test)]
use tokio::runtime::Builder;
use tokio::sync::mpsc;

#[test]
fn bug() {
    Builder::new_current_thread().build().unwrap().block_on(async {
        let (sender, mut receiver) = mpsc::channel::<()>(1);
        let permit = sender.reserve_owned().await.unwrap();
        let producer = tokio::spawn(async move { permit.release() });
        let consumer = tokio::spawn(async move {
            receiver.close();
            receiver.recv().await
        });
        assert_eq!(consumer.await.unwrap(), None);
        assert!(producer.await.unwrap().is_closed());
    });
}
