//! The files that a search reads: `racefuzz.yaml`, the user's candidates and the saved failures.

mod candidates;
mod failures;
mod settings;

pub use self::candidates::UserCandidates;
pub use self::failures::SavedFailures;
pub use self::settings::SettingsFile;
