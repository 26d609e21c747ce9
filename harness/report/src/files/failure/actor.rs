//! The threads and tasks that a failure file names.

use racefuzz_core::engine::ActorKey;

use crate::files::value::SpawnPath;

/// A thread or a task. A file has its path under the key `thread` or `task`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct StoredActor {
    /// Its spawn path; empty for the main thread.
    pub path: Vec<u32>,
    /// Whether it is a task. That is for people, since threads and tasks are numbered together.
    pub is_task: bool,
}

impl StoredActor {
    /// Its name in a plan.
    pub fn key(&self) -> ActorKey {
        ActorKey::of_path(&self.path)
    }

    /// The actor that the values of the keys `thread` and `task` name.
    pub(super) fn from_keys(
        thread: Option<SpawnPath>,
        task: Option<SpawnPath>,
    ) -> Result<Self, String> {
        match (thread, task) {
            (Some(SpawnPath(path)), None) => Ok(Self { path, is_task: false }),
            (None, Some(SpawnPath(path))) => Ok(Self { path, is_task: true }),
            _ => Err("an entry has exactly one of `thread` and `task`".into()),
        }
    }

    /// The values of the keys `thread` and `task`.
    pub(super) fn to_keys(&self) -> (Option<SpawnPath>, Option<SpawnPath>) {
        let path = Some(SpawnPath(self.path.clone()));
        if self.is_task { (None, path) } else { (path, None) }
    }
}
