//! Tables, and the figures in them.

use std::fmt::{self, Display};

/// A table with names on the left, and then columns that are aligned to the right.
pub struct Table(String);

impl Table {
    pub fn new(first: &str, others: impl IntoIterator<Item: Display>) -> Self {
        let others: Vec<_> = others.into_iter().collect();
        let mut table = Self(String::new());
        table.row(first, &others);
        table.0 += &format!("|---|{}\n", "--:|".repeat(others.len()));
        table
    }

    pub fn row(&mut self, name: impl Display, cells: impl IntoIterator<Item: Display>) {
        let cells: String = cells.into_iter().map(|cell| format!(" {cell} |")).collect();
        self.0 += &format!("| {name} |{cells}\n");
    }
}

impl Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// `12,345`.
pub fn grouped(number: u64) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", grouped(number / 1000), number % 1000),
    }
}
