use super::lib::sync::atomic::AtomicUsize;
use super::lib::sync::atomic::Ordering::Relaxed;
use super::lib::sync::{Arc, LazyLock, Once, OnceLock};
use super::lib::thread;
use super::{case, panics, together};

#[test]
fn one_closure_runs_and_all_wait_for_it() {
    case(|| {
        let (once, calls) = (Once::new(), AtomicUsize::new(0));
        assert!(!once.is_completed());
        together(3, || {
            once.call_once(|| _ = calls.fetch_add(1, Relaxed));
            assert!(once.is_completed() && calls.load(Relaxed) == 1);
        });
        once.wait();
    });
}

#[test]
fn a_panic_poisons_a_once_until_it_is_forced() {
    case(|| {
        let once = Once::new();
        assert!(panics(|| once.call_once(|| panic!("on purpose"))));
        assert!(panics(|| once.call_once(|| ())) && panics(|| once.wait()));
        thread::scope(|scope| {
            scope.spawn(|| once.call_once_force(|state| assert!(state.is_poisoned())));
            once.wait_force();
            assert!(once.is_completed());
        });
        once.call_once(|| unreachable!());
    });
}

#[test]
fn a_cell_is_filled_once() {
    case(|| {
        let mut cell = OnceLock::new();
        assert_eq!(format!("{cell:?}"), "OnceLock(<uninit>)");
        assert!(panics(|| cell.get_or_init(|| panic!("on purpose"))));
        thread::scope(|scope| {
            scope.spawn(|| assert_eq!(cell.wait(), &1));
            assert_eq!(together(2, || cell.set(1)).iter().flatten().count(), 1);
        });
        assert_eq!((cell.set(2), cell.get_or_init(|| 3)), (Err(2), &1));
        *cell.get_mut().unwrap() += 1;
        assert_eq!(cell.clone(), OnceLock::from(2));
        assert_eq!((cell.take(), cell.get()), (Some(2), None));
        assert_eq!((cell.set(4), cell.into_inner()), (Ok(()), Some(4)));
    });
}

#[test]
fn a_cell_drops_its_value() {
    case(|| {
        let value = Arc::new(());
        let cell = OnceLock::new();
        cell.get_or_init(|| value.clone());
        drop(cell);
        assert_eq!(Arc::strong_count(&value), 1);
    });
}

#[test]
fn a_lazy_value_is_made_on_first_use() {
    static NUMBERS: LazyLock<Vec<u8>> = LazyLock::new(|| vec![1, 2]);
    case(|| {
        assert_eq!(together(2, || NUMBERS.len()), [2, 2]);
        let text = String::from("a");
        let mut lazy = LazyLock::new(move || text);
        assert_eq!(LazyLock::get(&lazy), None);
        lazy.push('b');
        assert_eq!(format!("{lazy:?}"), r#"LazyLock("ab")"#);
    });
}

#[test]
fn a_lazy_value_that_panics_does_so_for_good() {
    case(|| {
        let calls = AtomicUsize::new(0);
        let lazy = LazyLock::new(|| assert_eq!(calls.fetch_add(1, Relaxed), 1));
        assert!(panics(|| *lazy) && panics(|| *lazy));
        assert_eq!(calls.load(Relaxed), 1);
    });
}
