//! Each run adds a line to a file, named after its test, in the folder `OUTCOMES`.

use std::io::Write;
use std::sync::Mutex;

#[allow(dead_code, reason = "`std` has no use for some shapes")]
#[path = "program.rs"]
mod program;

mod on_std {
    use std as rt;

    use super::program;

    fn input(_: u32) -> u32 {
        unreachable!("plain programs have no input")
    }

    include!("perform.rs");
}

pub fn write_down(name: &str, outcome: impl std::fmt::Debug) {
    let Some(folder) = std::env::var_os("OUTCOMES") else { return };
    let path = std::path::Path::new(&folder).join(name);
    let mut file = std::fs::File::options().create(true).append(true).open(path).unwrap();
    file.write_all(format!("{outcome:?}\n").as_bytes()).unwrap();
}

#[test]
fn lock_order() {
    write_down("lock_order", on_std::lock_order());
}

fn random(name: &str) {
    static LOGS: [Mutex<Vec<u32>>; 4] = [const { Mutex::new(Vec::new()) }; 4];
    let seed = name.trim_start_matches("random_").parse().unwrap();
    let program = program::Program::random(seed, program::Shape::Plain);
    on_std::perform(&program, |thread, value| LOGS[thread].lock().unwrap().push(value));
    let logs = LOGS[..program.threads.len()].iter().map(|log| log.lock().unwrap().split_off(0));
    write_down(name, logs.collect::<Vec<_>>());
}

macro_rules! random {
    ($($name:ident)*) => {$(
        #[test]
        fn $name() {
            random(stringify!($name));
        }
    )*};
}

random! {
    random_0 random_1 random_2 random_3 random_4 random_5 random_6 random_7 random_8 random_9
    random_10 random_11 random_12 random_13 random_14 random_15
}
