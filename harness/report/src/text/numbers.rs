//! Numbers as people write them.

/// `12,345`.
pub fn grouped(number: u64) -> String {
    match number / 1000 {
        0 => number.to_string(),
        thousands => format!("{},{:03}", grouped(thousands), number % 1000),
    }
}

/// `1 run`, `2,000 runs`.
pub fn counted(number: u64, noun: &str) -> String {
    let plural = if number == 1 { "" } else { "s" };
    format!("{} {noun}{plural}", grouped(number))
}

/// `0.25s`, `2m 05s`, `1h 02m`.
pub fn duration(seconds: f64) -> String {
    match seconds.round() as u64 {
        0..60 => format!("{seconds:.2}s"),
        whole @ 60..3600 => format!("{}m {:02}s", whole / 60, whole % 60),
        whole => format!("{}h {:02}m", whole / 3600, whole / 60 % 60),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn digits_go_in_threes() {
        assert_eq!([0, 999, 1000, 12_000_034].map(grouped), ["0", "999", "1,000", "12,000,034"]);
    }

    #[test]
    fn durations_keep_two_units() {
        assert_eq!(
            [0.254, 59.999, 125.0, 3725.0].map(duration),
            ["0.25s", "1m 00s", "2m 05s", "1h 02m"]
        );
    }
}
