//! The tests of `targets/workloads`, for contenders that run in this process.

/// Compiles the programs against `$runtime`, a crate that mirrors `std`, and defines `program`,
/// which returns the body of the test with a given name.
macro_rules! programs_on {
    ($runtime:ident) => {
        #[allow(dead_code, reason = "not every program has a test")]
        mod programs {
            use ::$runtime as rt;
            include!(concat!(env!("CARGO_MANIFEST_DIR"), "/../targets/workloads/src/programs.rs"));
        }

        fn program(test: &str) -> Option<fn()> {
            Some(match test {
                "counter::clean" => || programs::counter(4, 25),
                "queue::clean" => || programs::queue(20),
                "lost_update::clean" => || programs::lost_update(false),
                "lost_update::panic" => || programs::lost_update(true),
                "late_swapped::panic_1000" => || programs::late_swapped(1000),
                "late_window::panic_10" => || programs::late_window(10),
                "late_window::panic_1000" => || programs::late_window(1000),
                "late_window::panic_10000" => || programs::late_window(10_000),
                "philosophers::deadlock" => || programs::philosophers(5, 20),
                "philosophers_skewed::deadlock" => || programs::philosophers_skewed(5, 20),
                "reorder::panic_10" => || programs::reorder(10),
                "reorder::panic_100" => || programs::reorder(100),
                _ => return None,
            })
        }
    };
}
pub(super) use programs_on;

/// Whether a panic's message is that of one of the programs' bugs, and not the tool's own failure.
pub fn is_planted(message: &str) -> bool {
    ["deadlock", "late race", "late window", "lost update", "reorder"]
        .iter()
        .any(|bug| message.starts_with(bug))
}
