//! Results that are slow to compute, kept on disk between commands.

use std::ffi::OsString;
use std::hash::{Hash, Hasher};
use std::path::{self, Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;
use twox_hash::XxHash3_64;

use crate::error::could_not;

/// The absolute path of the folder for what outlives any one project.
pub fn user_folder() -> Result<PathBuf> {
    let folder = folder_from(|name| env::var_os(name))
        .context("there is no folder to keep the runtime in; set `RACEFUZZ_CACHE_DIR` or `HOME`")?;
    path::absolute(&folder).with_context(could_not("find", &folder))
}

fn folder_from(variable: impl Fn(&str) -> Option<OsString>) -> Option<PathBuf> {
    let folder = |name| variable(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    folder("RACEFUZZ_CACHE_DIR").or_else(|| {
        let xdg = folder("XDG_CACHE_HOME").filter(|folder| folder.is_absolute());
        Some(xdg.or_else(|| Some(folder("HOME")?.join(".cache")))?.join("racefuzz"))
    })
}

/// A hash that is the same in every process, as 16 hexadecimal digits.
pub fn digest(value: impl Hash) -> String {
    let mut hasher = XxHash3_64::new();
    value.hash(&mut hasher);
    format!("{:016x}", hasher.finish())
}

/// The value that `file` holds for `key`. If it holds none, one is computed and stored there.
///
/// The file has a checksum and then the value. The key is part of the checksum, so a stale file
/// fails the check just as a damaged one does.
pub fn get_or_compute<T: Serialize + DeserializeOwned, E>(
    file: &Path,
    key: impl Hash,
    compute: impl FnOnce() -> Result<T, E>,
) -> Result<T, E> {
    let checksum = |body: &[u8]| digest((&key, body));
    if let Ok(bytes) = fs::read(file)
        && let Some((stored, body)) = bytes.split_first_chunk::<16>()
        && stored == checksum(body).as_bytes()
        && let Ok(value) = postcard::from_bytes(body)
    {
        return Ok(value);
    }
    let value = compute()?;
    if let Ok(body) = postcard::to_allocvec(&value) {
        // A cache that cannot be written costs only time.
        let _ = super::replace(file, &[checksum(&body).as_bytes(), &body].concat(), None);
    }
    Ok(value)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_current_and_intact_file_is_read() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("sites/test");
        let get = |key, fresh: u8| get_or_compute(&file, key, || anyhow::Ok(fresh)).unwrap();
        assert_eq!(get("first build", 1), 1);
        assert_eq!(get("first build", 2), 1);
        assert_eq!(get("second build", 3), 3);

        // The damage leaves a well-formed value.
        let mut bytes = fs::read(&file).unwrap();
        *bytes.last_mut().unwrap() ^= 1;
        for damaged in [&bytes[..], &bytes[..3]] {
            fs::write(&file, damaged).unwrap();
            assert_eq!(get("second build", 4), 4);
        }
    }

    fn cache_given(variables: &[(&str, &str)]) -> Option<PathBuf> {
        folder_from(|name| variables.iter().find(|(key, _)| *key == name).map(|(_, v)| v.into()))
    }

    #[test]
    fn the_most_specific_variable_names_the_cache() {
        let all = [("RACEFUZZ_CACHE_DIR", "/own"), ("XDG_CACHE_HOME", "/xdg"), ("HOME", "/home")];
        assert_eq!(cache_given(&all), Some("/own".into()));
        assert_eq!(cache_given(&all[1..]), Some("/xdg/racefuzz".into()));
        assert_eq!(cache_given(&all[2..]), Some("/home/.cache/racefuzz".into()));
        assert_eq!(cache_given(&[]), None);
    }

    #[test]
    fn empty_and_relative_settings_are_ignored() {
        let odd = [("RACEFUZZ_CACHE_DIR", ""), ("XDG_CACHE_HOME", "here"), ("HOME", "/home")];
        assert_eq!(cache_given(&odd), Some("/home/.cache/racefuzz".into()));
    }
}
