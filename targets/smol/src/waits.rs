//! Waits that never end, one on each kind of channel. Reports must name the `.await` that is marked.

use futures::channel::{mpsc, oneshot};
use futures::{FutureExt, StreamExt, select_biased};
use smol::future::yield_now;

use crate::executors::local;

#[test]
fn deadlock_on_each_channel() {
    let (_values, inbox) = smol::channel::bounded::<()>(1);
    let (_reply, answer) = oneshot::channel::<()>();
    let (_items, mut stream) = mpsc::unbounded::<()>();
    let listener = event_listener::Event::new().listen();
    local(tasks![
        async move {
            _ = inbox.recv().await; // on async-channel
        },
        async move {
            _ = answer.await; // on a oneshot
        },
        async move {
            // The stream keeps the waker from this first wait.
            select_biased! { _ = stream.next() => {}, () = yield_now().fuse() => {} }
            stream.next().await; // on a stream
        },
        async move {
            listener.await; // on an event
        },
    ]);
}
