use super::lib::sync::Arc;
use super::lib::sync::mpsc::{
    RecvError, RecvTimeoutError, SendError, TryRecvError, TrySendError, channel, sync_channel,
};
use super::lib::thread;
use super::{AGES, BRIEF, case};

#[test]
fn each_senders_messages_arrive_in_order() {
    case(|| {
        let (sender, receiver) = channel();
        for (id, sender) in [sender.clone(), sender].into_iter().enumerate() {
            thread::spawn(move || (0..3).for_each(|number| sender.send((id, number)).unwrap()));
        }
        let mut all: Vec<_> = receiver.into_iter().collect();
        all.sort_by_key(|message| message.0);
        assert_eq!(all, [(0, 0), (0, 1), (0, 2), (1, 0), (1, 1), (1, 2)]);
    });
}

#[test]
fn messages_outlast_their_sender() {
    case(|| {
        let (sender, receiver) = channel();
        assert_eq!(receiver.try_recv(), Err(TryRecvError::Empty));
        assert_eq!(receiver.recv_timeout(BRIEF), Err(RecvTimeoutError::Timeout));
        (1..=3).for_each(|number| sender.send(number).unwrap());
        drop(sender);
        assert_eq!(receiver.recv(), Ok(1));
        assert_eq!(receiver.try_iter().collect::<Vec<_>>(), [2, 3]);
        assert_eq!(receiver.recv(), Err(RecvError));
        assert_eq!(receiver.try_recv(), Err(TryRecvError::Disconnected));
        assert_eq!(receiver.recv_timeout(AGES), Err(RecvTimeoutError::Disconnected));
    });
}

#[test]
fn messages_go_with_their_receiver() {
    case(|| {
        let ((sender, receiver), message) = (channel(), Arc::new(1));
        sender.send(message.clone()).unwrap();
        drop(receiver);
        assert_eq!(Arc::strong_count(&message), 1);
        assert_eq!(sender.send(message), Err(SendError(Arc::new(1))));
    });
}

#[test]
fn a_full_channel_makes_its_sender_wait() {
    case(|| {
        let (sender, receiver) = sync_channel(1);
        assert_eq!([1, 2].map(|n| sender.try_send(n)), [Ok(()), Err(TrySendError::Full(2))]);
        thread::spawn(move || (2..=3).for_each(|number| sender.send(number).unwrap()));
        assert_eq!(receiver.iter().collect::<Vec<_>>(), [1, 2, 3]);
    });
}

#[test]
fn a_waiting_sender_gets_its_message_back() {
    case(|| {
        for bound in [0, 1] {
            let (sender, receiver) = sync_channel(bound);
            (0..bound).for_each(|_| sender.send(0).unwrap());
            thread::spawn(|| drop(receiver));
            assert_eq!(sender.send(7), Err(SendError(7)));
            assert_eq!(sender.try_send(8), Err(TrySendError::Disconnected(8)));
        }
    });
}

#[test]
fn a_rendezvous_needs_one_side_to_wait() {
    case(|| {
        let (sender, receiver) = sync_channel(0);
        assert_eq!(sender.try_send(1), Err(TrySendError::Full(1)));
        let other = thread::spawn(move || {
            let first = receiver.recv_timeout(AGES).unwrap();
            loop {
                match receiver.try_recv() {
                    Ok(second) => return [first, second],
                    Err(_) => thread::yield_now(),
                }
            }
        });
        while sender.try_send(1).is_err() {
            thread::yield_now();
        }
        sender.send(2).unwrap();
        assert_eq!(other.join().unwrap(), [1, 2]);
    });
}
