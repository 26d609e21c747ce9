//! The colours of reports.

use anstyle::{AnsiColor, Style};

pub const GUTTER: Style = AnsiColor::BrightBlue.on_default().bold();
pub const DECISIVE: Style = AnsiColor::BrightRed.on_default().bold();
pub const PREEMPTION: Style = AnsiColor::Yellow.on_default().bold();
pub const BOLD: Style = Style::new().bold();

pub const GOOD: Style = AnsiColor::Green.on_default();
pub const DOUBTFUL: Style = AnsiColor::Yellow.on_default();
pub const BAD: Style = AnsiColor::Red.on_default();
