//! Channels, with every call that need not wait for ever.

use super::lib::sync::mpsc;
use super::{BRIEF, LENGTH, Script, elsewhere};

/// The calls on a receiver and on `$senders`, which `$send` uses.
macro_rules! sequence {
    ($script:ident, $ends:expr, $send:ident) => {
        let (sender, receiver) = $ends;
        let (mut senders, mut receiver) = (vec![sender], Some(receiver));
        for message in 0..LENGTH {
            let (can_send, is_rare) = (!senders.is_empty(), $script.below(4) == 0);
            one_of! { $script;
                senders[0].$send(message) => if can_send,
                senders[0].$send(message).map_err(|error| error.to_string()) => if can_send,
                elsewhere(|| senders[0].$send(message)) => if can_send,
                senders.push(senders[0].clone()) => if can_send,
                senders.pop() => if is_rare,
                receiver.take() => if is_rare,
                receiver.as_ref().map(|it| it.try_recv()),
                receiver.as_ref().map(|it| it.recv_timeout(BRIEF)),
                receiver.as_ref().map(|it| it.recv()) => if !can_send,
                receiver.as_ref().map(|it| it.try_iter().take(2).collect::<Vec<_>>()),
                receiver.as_ref().map(|it| it.iter().count()) => if !can_send,
                receiver.as_ref().map(|it| (it.iter(), it.try_iter())),
                receiver.take().map(IntoIterator::into_iter) => if is_rare && !can_send,
            }
        }
    };
}

pub fn channel(script: &mut Script) {
    sequence!(script, mpsc::channel(), send);
}

pub fn sync_channel(script: &mut Script) {
    let bound = script.pick(&[usize::MAX / 4, usize::MAX / 8]);
    script.note("an impossible bound", || mpsc::sync_channel::<u64>(bound));
    sequence!(script, mpsc::sync_channel(script.below(3)), try_send);
}
