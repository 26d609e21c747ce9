//! What is settled when the program starts with the sampler switched on.

use super::image::Image;
use super::log_file::LogFile;
use crate::settings::Settings;

/// The program under the sampler. This never changes, and a forked child inherits it.
pub struct Program {
    pub image: Image,
    pub settings: Settings,
    pub log: LogFile,
    /// The log's `RUN` for the process that started the program. A forked child derives another.
    pub run: u64,
    pub pid: usize,
}
