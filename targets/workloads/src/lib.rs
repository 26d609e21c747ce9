//! The benchmark programs on `std`, and a test for each size that is measured.

/// The programs. They are written against `rt`, so that a benchmark can also run them on shuttle.
pub mod programs {
    use std as rt;
    include!("programs.rs");
}

#[cfg(test)]
mod counter {
    #[test]
    fn clean() {
        crate::programs::counter(4, 25);
    }
}

#[cfg(test)]
mod queue {
    #[test]
    fn clean() {
        crate::programs::queue(20);
    }
}

/// Both threads load before either stores.
#[cfg(test)]
mod lost_update {
    #[test]
    fn panic() {
        crate::programs::lost_update(true);
    }

    #[test]
    fn clean() {
        crate::programs::lost_update(false);
    }
}

/// A thread's only store comes after the last of another's many operations.
#[cfg(test)]
mod late_swapped {
    #[test]
    fn panic_1000() {
        crate::programs::late_swapped(1000);
    }
}

/// A thread's only store comes between the last two of another's many operations.
#[cfg(test)]
mod late_window {
    #[test]
    fn panic_10() {
        crate::programs::late_window(10);
    }

    #[test]
    fn panic_1000() {
        crate::programs::late_window(1000);
    }

    #[test]
    fn panic_10000() {
        crate::programs::late_window(10_000);
    }
}

/// All five take their left fork before any takes the right.
#[cfg(test)]
mod philosophers {
    #[test]
    fn deadlock() {
        crate::programs::philosophers(5, 20);
    }
}

/// The same, although each takes a different time to reach the table.
#[cfg(test)]
mod philosophers_skewed {
    #[test]
    fn deadlock() {
        crate::programs::philosophers_skewed(5, 20);
    }
}

/// The checker runs after some setter's first store and before every setter's second.
#[cfg(test)]
mod reorder {
    #[test]
    fn panic_10() {
        crate::programs::reorder(10);
    }

    #[test]
    fn panic_100() {
        crate::programs::reorder(100);
    }
}
