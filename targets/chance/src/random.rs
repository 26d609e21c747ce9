//! Random numbers, which fail each of these tests too seldom for a few runs to notice. Those of
//! `select!` are searched.

use std::fs::File;
use std::io::Read;

#[tokio::test]
async fn insufficient_select() {
    let mut firsts = 0;
    for _ in 0..12 {
        firsts += tokio::select! { () = async {} => 1, () = async {} => 0 };
    }
    assert!(firsts > 0);
}

#[tokio::test]
async fn verified_select() {
    assert!(tokio::select! { () = async {} => 1, () = async {} => 2 } > 0);
}

#[tokio::test]
async fn verified_biased_select() {
    assert_eq!(tokio::select! { biased; () = async {} => 1, () = async {} => 0 }, 1);
}

#[test]
fn inconclusive_bytes_from_the_system() {
    let mut bytes = [0; 4];
    File::open("/dev/urandom").unwrap().read_exact(&mut bytes).unwrap();
    assert_ne!(bytes, [7; 4]);
}

#[test]
fn inconclusive_fastrand() {
    assert_ne!(fastrand::u32(..), 7);
}

#[test]
fn verified_fastrand_with_a_seed() {
    assert_ne!(fastrand::Rng::with_seed(1).u32(..), 7);
}
