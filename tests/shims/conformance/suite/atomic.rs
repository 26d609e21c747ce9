use super::lib::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release, SeqCst};
use super::lib::sync::atomic::{AtomicBool, AtomicI8, AtomicPtr, AtomicU64, AtomicUsize, fence};
use super::{case, lib, panics, together};

#[test]
fn integer_updates_return_the_value_before() {
    case(|| {
        let number = AtomicI8::new(127);
        assert_eq!(number.fetch_add(1, SeqCst), 127);
        assert_eq!(number.fetch_sub(1, Relaxed), -128);
        assert_eq!(number.fetch_and(0b1100, Acquire), 127);
        assert_eq!(number.fetch_or(0b0001, Release), 0b1100);
        assert_eq!(number.fetch_xor(0b0101, AcqRel), 0b1101);
        assert_eq!(number.fetch_nand(-1, SeqCst), 0b1000);
        assert_eq!(number.fetch_max(3, SeqCst), -9);
        assert_eq!(number.fetch_min(-2, SeqCst), 3);
        assert_eq!(number.swap(5, SeqCst), -2);
        assert_eq!(format!("{number:?}"), "5");
    });
}

#[test]
fn conditional_updates_say_whether_they_wrote() {
    case(|| {
        let mut number = AtomicU64::from(1);
        assert_eq!(number.compare_exchange(1, 2, SeqCst, SeqCst), Ok(1));
        assert_eq!(number.compare_exchange(1, 3, SeqCst, SeqCst), Err(2));
        assert_eq!(number.compare_exchange_weak(1, 3, SeqCst, SeqCst), Err(2));
        assert_eq!(number.fetch_update(SeqCst, SeqCst, |_| None), Err(2));
        assert_eq!(number.try_update(SeqCst, SeqCst, |n| Some(n * 2)), Ok(2));
        assert_eq!(number.update(SeqCst, SeqCst, |n| n + 1), 4);
        *number.get_mut() += 1;
        assert_eq!(number.into_inner(), 6);
    });
}

#[test]
fn booleans_and_pointers_have_their_own_updates() {
    case(|| {
        let flag = AtomicBool::default();
        assert!(!flag.fetch_not(SeqCst));
        assert!(flag.fetch_nand(true, SeqCst));
        assert!(!flag.fetch_or(true, SeqCst) && flag.load(SeqCst));

        let mut items = [0u32; 4];
        let start = items.as_mut_ptr();
        let pointer = AtomicPtr::<u32>::default();
        assert!(pointer.swap(start, SeqCst).is_null());
        pointer.fetch_ptr_add(3, SeqCst);
        pointer.fetch_byte_sub(4, SeqCst);
        assert_eq!(format!("{pointer:p}"), format!("{:p}", start.wrapping_add(2)));
    });
}

#[test]
fn impossible_orderings_panic() {
    case(|| {
        let [acquire, release, relaxed] = std::hint::black_box([Acquire, Release, Relaxed]);
        let number = AtomicUsize::new(0);
        assert!(panics(|| number.load(release)));
        assert!(panics(|| number.store(1, acquire)));
        assert!(panics(|| number.compare_exchange_weak(0, 1, SeqCst, release)));
        assert!(panics(|| fence(relaxed)));
    });
}

#[test]
fn no_update_is_lost() {
    case(|| {
        let count = AtomicUsize::new(0);
        together(3, || {
            count.fetch_add(1, Relaxed);
            let mut seen = count.load(Relaxed);
            while let Err(now) = count.compare_exchange_weak(seen, seen + 1, Relaxed, Relaxed) {
                seen = now;
            }
        });
        assert_eq!(count.into_inner(), 6);
    });
}

#[test]
fn a_spin_ends_when_its_flag_is_raised() {
    case(|| {
        let flag = AtomicBool::new(false);
        lib::thread::scope(|scope| {
            scope.spawn(|| flag.store(true, Release));
            while !flag.load(Acquire) {
                lib::hint::spin_loop();
            }
        });
    });
}
