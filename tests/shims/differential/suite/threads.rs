//! Threads, scopes and thread-locals.

use std::cell::{Cell, RefCell};
use std::sync::Mutex;

use super::lib::sync::mpsc;
use super::lib::thread::{self, Builder, JoinHandle};
use super::{BRIEF, LENGTH, Script, elsewhere, fail, fail_with};
use crate::runs::OnDrop;

pub fn thread(script: &mut Script) {
    for _ in 0..LENGTH / 4 {
        let name = script.pick(&["", "worker", "nul\0"]);
        let named = || Builder::new().name(name.into());
        let own_name = || thread::current().name().map(String::from);
        one_of! { script;
            named().spawn(own_name).unwrap().join(),
            thread::scope(|scope| named().spawn_scoped(scope, own_name).unwrap().join()),
            thread::spawn(own_name).join(),
            thread::spawn(fail::<()>).join().map_err(|payload| payload.downcast::<&str>()),
            thread::scope(|scope| _ = scope.spawn(fail::<()>)),
            thread::scope(|scope| scope.spawn(fail::<()>).join().is_err()),
            thread::scope(|scope| fail_with(scope.spawn(|| ()))),
            thread::scope(|scope| format!("{:?}", scope.spawn(|| ()))),
            elsewhere(|| thread::current().id()) == thread::current().id(),
            elsewhere(|| (thread::current().unpark(), thread::park(), thread::park_timeout(BRIEF))),
            elsewhere(|| fail_with(OnDrop(|| assert!(thread::panicking())))),
            Builder::new().stack_size(1).spawn(|| 7).unwrap().join(),
            Builder::new().stack_size(usize::MAX / 2).spawn(|| 7).is_err(),
            joins_itself(),
        }
    }
}

/// Whether a thread that joins itself panics.
fn joins_itself() -> bool {
    let ((send_handle, handle), (sender, receiver)) = (mpsc::channel(), mpsc::channel());
    let own = thread::spawn(move || {
        let _report = OnDrop(|| sender.send(thread::panicking()).unwrap());
        drop(JoinHandle::<()>::join(handle.recv().unwrap()));
    });
    send_handle.send(own).unwrap();
    receiver.recv().unwrap()
}

type LastWords = OnDrop<Box<dyn FnMut()>>;

super::lib::thread_local! {
    static NUMBER: Cell<usize> = const { Cell::new(1) };
    static LIST: RefCell<Vec<usize>> = RefCell::new(vec![NUMBER.get()]);
    static FAILING: Cell<usize> = fail();
    static LAST_WORDS: Cell<Option<LastWords>> = const { Cell::new(None) };
}

pub fn thread_local(script: &mut Script) {
    let late = std::sync::Arc::new(Mutex::new(Script::clone(script)));
    let theirs = late.clone();
    elsewhere(|| {
        LAST_WORDS.set(Some(OnDrop(Box::new(move || {
            let mut script = theirs.lock().unwrap();
            script.note("its own key", || {
                LAST_WORDS.try_with(|_| ()).map_err(|it| (it, it.to_string()))
            });
            script.note("its own key, or else", || LAST_WORDS.with(|_| ()));
            script.note("a key without a destructor", || NUMBER.get());
        }))));
        for value in 0..LENGTH / 2 {
            one_of! { script;
                NUMBER.get(),
                NUMBER.set(value),
                NUMBER.take(),
                NUMBER.replace(value),
                LIST.with_borrow_mut(|list| list.push(value)),
                LIST.with_borrow(|_| LIST.take()),
                LIST.with_borrow_mut(|_| LIST.with_borrow(Vec::len)),
                LIST.set(vec![value]),
                LIST.replace(Vec::new()),
                FAILING.get(),
                FAILING.set(value),
                elsewhere(|| (NUMBER.get(), LIST.take())),
                &NUMBER,
            }
        }
    });
    script.lines.append(&mut late.lock().unwrap().lines);
}
