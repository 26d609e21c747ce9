//! A global allocator that is written in C and maps its memory before `main`.

use std::sync::Mutex;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn push_twice(push: fn(&Mutex<Vec<String>>)) {
    let list = Mutex::new(Vec::new());
    std::thread::scope(|scope| {
        scope.spawn(|| push(&list));
        scope.spawn(|| push(&list));
    });
    assert_eq!(*list.lock().unwrap(), ["0", "1"]);
}

/// Each thread may read the length before the other has pushed.
#[test]
fn panic_with_mimalloc() {
    push_twice(|list| {
        let next = list.lock().unwrap().len().to_string();
        list.lock().unwrap().push(next);
    });
}

#[test]
fn clean_with_mimalloc() {
    push_twice(|list| {
        let mut list = list.lock().unwrap();
        let next = list.len().to_string();
        list.push(next);
    });
}
