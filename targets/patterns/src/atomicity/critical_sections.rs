//! Check, unlock, lock, act: both buyers see the last seat before either takes it.

use std::sync::Mutex;

use crate::support::concurrently;

fn sell_the_last_seat(buy: fn(&Mutex<i32>)) {
    let seats = Mutex::new(1);
    concurrently(|| buy(&seats), || buy(&seats));
    assert_eq!(seats.into_inner().unwrap(), 0, "the seat was sold twice");
}

#[test]
fn panic() {
    sell_the_last_seat(|seats| {
        let available = *seats.lock().unwrap() > 0;
        if available {
            *seats.lock().unwrap() -= 1;
        }
    });
}

#[test]
fn clean() {
    sell_the_last_seat(|seats| {
        let mut seats = seats.lock().unwrap();
        if *seats > 0 {
            *seats -= 1;
        }
    });
}
