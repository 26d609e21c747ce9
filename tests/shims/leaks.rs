//! What is a leak in any search, and what is not.

use racefuzz::sync::{Arc, LazyLock, Mutex, OnceLock};
use racefuzz::{Kind, Verdict, thread};

use crate::runs::{config, finds, passes};

fn leak() {
    std::mem::forget(Arc::new(1));
}

#[test]
fn a_leak_names_where_it_was_made_and_replays() {
    let (line, body) = (line!(), || std::mem::forget(Arc::<str>::from("text")));
    let finding = finds(Kind::Leak, body);
    assert_eq!((finding.sites[0].line, &*finding.sites[0].file), (line, file!()));
    assert_eq!(config().replay(&finding.seed, body).findings()[0].kind, Kind::Leak);
    assert_eq!(config().try_verify(leak).verdict(), Some(Verdict::Insufficient));
}

#[racefuzz::test(allow_leaks)]
fn leaks_can_be_allowed() {
    leak();
}

#[test]
fn a_failed_run_leaks_nothing_more() {
    finds(Kind::Panic, || {
        leak();
        panic!("first");
    });
}

#[test]
fn conversions_neither_hide_a_leak_nor_make_one() {
    let coerce = |arc: Arc<u8>| Arc::<dyn Send + Sync>::from_std(Arc::into_std(arc) as _);
    passes(move || drop(coerce(Arc::new(1))));
    passes(|| drop(Arc::into_std(Arc::new(1))));
    finds(Kind::Leak, move || std::mem::forget(coerce(Arc::new(1).clone())));
    finds(Kind::Leak, || {
        let arc = Arc::new(1);
        std::mem::forget(Arc::downgrade(&arc).upgrade());
    });
}

#[test]
fn what_was_made_before_the_search_is_no_leak() {
    let outer = Arc::new(1);
    passes(move || drop(outer.clone()));
}

#[test]
fn what_an_unfinished_thread_owns_is_no_leak() {
    passes(|| {
        let owned = Arc::new(1);
        thread::spawn(move || {
            let _owned = owned;
            loop {
                thread::park();
            }
        });
    });
}

#[test]
fn what_a_static_may_hold_is_only_a_warning() {
    static MADE_INSIDE: LazyLock<Arc<u8>> = LazyLock::new(|| Arc::new(1));
    passes(|| drop(MADE_INSIDE.clone()));

    static LIST: LazyLock<Mutex<Vec<Arc<u8>>>> = LazyLock::new(Mutex::default);
    let report = config().run(|| LIST.lock().unwrap().push(Arc::new(1)));
    assert!(report.passed() && report.warnings()[0].kind == Kind::Leak, "{report}");

    static NUMBER: OnceLock<u8> = OnceLock::new();
    finds(Kind::Leak, || _ = (NUMBER.set(1), OnceLock::new().set(String::new()), leak()));
}
