//! Two threads add one to a number in a file.

use std::fs::{self, File};
use std::io::Read;

use crate::twice;

fn count(locks: bool) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("count");
    fs::write(&path, [0]).unwrap();
    twice(|| {
        let file = File::open(&path).unwrap();
        if locks {
            file.lock().unwrap();
        }
        let before = fs::read(&path).unwrap().first().copied().unwrap_or(0);
        fs::write(&path, [before + 1]).unwrap();
    });
    assert_eq!(fs::read(&path).unwrap(), [2]);
}

#[test]
fn panic() {
    count(false);
}

#[test]
fn clean() {
    count(true);
}

/// What a run leaves in the temporary folder is gone before the next.
#[test]
fn clean_litter() {
    let folder = std::env::temp_dir().join("litter");
    fs::create_dir(&folder).unwrap();
    twice(|| fs::write(folder.join("file"), "left behind").unwrap());
}

/// Bytes from the device follow from the seed, as those from `getrandom` do.
#[test]
fn panic_random_device() {
    let mut byte = [0];
    File::open("/dev/urandom").unwrap().read_exact(&mut byte).unwrap();
    assert!(byte[0] >= 32);
}
