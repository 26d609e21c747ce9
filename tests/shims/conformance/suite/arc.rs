use std::any::Any;
use std::borrow::Cow;
use std::path::Path;
use std::task::{Wake, Waker};

use super::lib::sync::atomic::AtomicUsize;
use super::lib::sync::atomic::Ordering::SeqCst;
use super::lib::sync::{Arc, Weak};
use super::{case, lib};

#[test]
fn counts_follow_clones_and_drops() {
    case(|| {
        let first = Arc::new(1);
        let (second, weak) = (first.clone(), Arc::downgrade(&first));
        assert_eq!((Arc::strong_count(&first), Arc::weak_count(&first)), (2, 1));
        assert!(Arc::ptr_eq(&second, &weak.upgrade().unwrap()) && weak.ptr_eq(&weak.clone()));
        drop((first, second));
        assert_eq!((weak.upgrade(), weak.strong_count(), weak.weak_count()), (None, 0, 0));
        assert_eq!(Weak::<u8>::new().upgrade(), None);
    });
}

#[test]
fn only_a_sole_owner_gets_at_the_value() {
    case(|| {
        let mut first = Arc::new(1);
        let second = first.clone();
        assert_eq!(Arc::get_mut(&mut first), None);
        let second = Arc::try_unwrap(second).unwrap_err();
        *Arc::make_mut(&mut first) += 1;
        assert_eq!(Arc::try_unwrap(second), Ok(1));

        let weak = Arc::downgrade(&first);
        assert_eq!(Arc::get_mut(&mut first), None);
        *Arc::make_mut(&mut first) += 1;
        assert_eq!(weak.upgrade(), None);
        assert_eq!(Arc::unwrap_or_clone(first), 3);
    });
}

#[test]
fn exactly_one_owner_gets_the_value() {
    case(|| {
        let own = Arc::new(7);
        let other = own.clone();
        let thread = lib::thread::spawn(|| Arc::into_inner(other));
        assert_eq!(Arc::into_inner(own).xor(thread.join().unwrap()), Some(7));
    });
}

#[test]
fn raw_pointers_keep_their_count() {
    case(|| {
        let pointer = Arc::into_raw(Arc::new(7));
        // SAFETY: the pointer is from `into_raw`, and each count is given up once.
        let arc = unsafe {
            Arc::increment_strong_count(pointer);
            Arc::increment_strong_count(pointer);
            Arc::decrement_strong_count(pointer);
            [Arc::from_raw(pointer), Arc::from_raw(pointer)]
        };
        assert_eq!((Arc::strong_count(&arc[0]), Arc::as_ptr(&arc[1])), (2, pointer));
        // SAFETY: the pointer is from `into_raw`.
        let weak = unsafe { Weak::from_raw(Arc::downgrade(&arc[0]).into_raw()) };
        assert_eq!(weak.upgrade().as_deref(), Some(&7));
    });
}

#[test]
fn a_value_can_point_to_itself() {
    struct Node(Weak<Node>);
    case(|| {
        let node = Arc::new_cyclic(|own| {
            assert!(own.upgrade().is_none());
            Node(own.clone())
        });
        assert!(Arc::ptr_eq(&node, &node.0.upgrade().unwrap()));
    });
}

#[test]
fn unsized_values_come_from_conversions() {
    case(|| {
        assert_eq!(&*Arc::<[u8]>::from(Arc::<str>::from(Cow::from("ab"))), b"ab");
        assert_eq!(&*Arc::<Path>::from(Path::new("a")), Path::new("a"));
        assert!(Arc::<str>::default().is_empty());
        let numbers: Arc<[u8]> = (1..=3).collect();
        assert!(Arc::<[u8; 2]>::try_from(numbers.clone()).is_err());
        assert_eq!(*Arc::<[u8; 3]>::try_from(numbers).unwrap(), [1, 2, 3]);
        let any: Arc<dyn Any + Send + Sync> = (Box::new(7u8) as Box<dyn Any + Send + Sync>).into();
        assert_eq!(*any.downcast::<i8>().unwrap_err().downcast::<u8>().unwrap(), 7);
        // SAFETY: zeros are valid numbers.
        assert_eq!(*unsafe { Arc::<[u8]>::new_zeroed_slice(2).assume_init() }, [0, 0]);
    });
}

#[test]
fn it_compares_and_prints_as_its_value() {
    case(|| {
        let (one, two) = (Arc::new("1"), Arc::pin("2"));
        assert!(one < Arc::from(*two) && one == Arc::new("1"));
        assert_eq!(format!("{one} {one:?} {:?}", Arc::downgrade(&one)), r#"1 "1" (Weak)"#);
        assert_eq!(size_of::<Option<Arc<u8>>>(), size_of::<usize>());
    });
}

#[test]
fn it_makes_a_waker() {
    struct Wakes(AtomicUsize);
    impl Wake for Wakes {
        fn wake(self: std::sync::Arc<Self>) {
            self.0.fetch_add(1, SeqCst);
        }
    }
    case(|| {
        let wakes = Arc::new(Wakes(AtomicUsize::new(0)));
        Waker::from(wakes.clone()).wake();
        assert_eq!((wakes.0.load(SeqCst), Arc::strong_count(&wakes)), (1, 1));
    });
}

#[test]
fn a_shared_file_reads_writes_and_seeks() {
    use std::io::{Read, Seek, Write};
    case(|| {
        let name = format!("{}-{}", module_path!().replace(':', ""), std::process::id());
        let path = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
        let mut options = std::fs::File::options();
        let file = options.read(true).write(true).create_new(true).open(&path).unwrap();
        let (mut file, mut text) = (Arc::new(file), String::new());
        file.clone().write_all(b"shared").unwrap();
        file.rewind().unwrap();
        file.read_to_string(&mut text).unwrap();
        drop(file);
        std::fs::remove_file(path).unwrap();
        assert_eq!(text, "shared");
    });
}
