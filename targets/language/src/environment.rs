//! What a test takes from the operating system, and gives to it.

/// The map's random order decides how long each thread works, so a replay needs the same keys.
mod hash_map_order {
    use std::collections::HashMap;
    use std::sync::Mutex;

    use crate::{Increment, count_after};

    fn run(increment: Increment) {
        let jobs: HashMap<_, _> = ('a'..='h').zip(1..).collect();
        let sizes: Vec<usize> = jobs.into_values().take(2).collect();
        let done = Mutex::new(0);
        count_after(2, increment, |number| {
            for _ in 0..sizes[number] {
                *done.lock().unwrap() += 1;
            }
        });
        assert_eq!(done.into_inner().unwrap(), sizes[0] + sizes[1]);
    }

    twins!(run);
}

/// Several threads print to both streams.
mod printing {
    use crate::{Increment, count_after};

    fn run(increment: Increment) {
        count_after(3, increment, |number| {
            println!("thread {number} on standard output");
            eprintln!("thread {number} on standard error");
        });
    }

    twins!(run);
}

/// The number of threads follows the number of cores.
mod available_parallelism {
    use std::thread;

    use crate::{Increment, count_after};

    fn run(increment: Increment) {
        let cores = thread::available_parallelism().unwrap().get();
        count_after(cores + 1, increment, |_| {});
    }

    twins!(run);
}

/// Each thread writes a file, reads it back and removes it.
mod temp_file {
    use std::{env, fs, process, thread};

    use crate::{Increment, count_after};

    fn run(increment: Increment) {
        count_after(2, increment, |number| {
            let name = format!("language-{}-{:?}", process::id(), thread::current().id());
            let path = env::temp_dir().join(name);
            let text = format!("written by thread {number}");
            fs::write(&path, &text).unwrap();
            let read_back = fs::read_to_string(&path).unwrap();
            fs::remove_file(&path).unwrap();
            assert_eq!(read_back, text);
        });
    }

    twins!(run);
}
