//! Files and folders that this library opens for itself, without libc.

use std::ffi::{CStr, CString, c_int};

use super::file_times::Status;
use crate::sys;

/// An open file or folder.
pub struct File(usize);

impl File {
    const WORKING_DIR: Self = Self(libc::AT_FDCWD as usize);

    /// Opens `path` for reading, unless it is a symbolic link.
    pub fn open(path: &CStr) -> Option<Self> {
        std::mem::ManuallyDrop::new(Self::WORKING_DIR).open_within(path)
    }

    pub fn open_for_writing(path: &CStr) -> Option<Self> {
        std::mem::ManuallyDrop::new(Self::WORKING_DIR).open_as(path, libc::O_WRONLY)
    }

    pub fn open_within(&self, path: &CStr) -> Option<Self> {
        self.open_as(path, libc::O_RDONLY)
    }

    fn open_as(&self, path: &CStr, access: c_int) -> Option<Self> {
        let flags = access | libc::O_CLOEXEC | libc::O_NOFOLLOW | libc::O_NONBLOCK;
        let args = [self.0, path.as_ptr() as usize, flags as usize];
        // SAFETY: the path is a C string, and the descriptor is new.
        unsafe { Self::adopt(sys::syscall(libc::SYS_openat, args)) }
    }

    /// Takes charge of the `result` of a call that opens something, unless that has failed.
    ///
    /// # Safety
    /// Nothing else may close the descriptor.
    pub unsafe fn adopt(result: isize) -> Option<Self> {
        usize::try_from(result).ok().map(Self)
    }

    pub fn descriptor(&self) -> c_int {
        self.0 as c_int
    }

    /// The descriptors that this process has open, with the one that it takes to list them.
    pub fn descriptors() -> Vec<c_int> {
        let names = Self::open(c"/proc/self/fd").map(|all| all.entries()).unwrap_or_default();
        names.iter().filter_map(|name| name.to_str().ok()?.parse().ok()).collect()
    }

    /// What `/proc` tells of `descriptor`.
    pub fn about(descriptor: c_int) -> Option<Self> {
        Self::open(&CString::new(format!("/proc/self/fdinfo/{descriptor}")).ok()?)
    }

    pub fn write(&self, bytes: &[u8]) {
        // SAFETY: the pointer and length are those of a slice.
        unsafe { sys::syscall(libc::SYS_write, [self.0, bytes.as_ptr() as usize, bytes.len()]) };
    }

    /// Repeats `read` or `getdents64` to the end.
    fn read_all(&self, call: libc::c_long) -> Vec<u8> {
        const CHUNK: usize = 4096;
        let mut bytes = Vec::new();
        loop {
            bytes.reserve(CHUNK);
            let room = bytes.spare_capacity_mut().as_mut_ptr() as usize;
            // SAFETY: the kernel fills as many of the spare bytes as it says.
            unsafe {
                let count @ 1.. = sys::syscall(call, [self.0, room, CHUNK]) else { return bytes };
                bytes.set_len(bytes.len() + count as usize);
            }
        }
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.read_all(libc::SYS_read)).into_owned()
    }

    /// The number after `name`, in a file of `/proc` that has a `name: value` on each line.
    pub fn field(&self, name: &str) -> Option<c_int> {
        let value = |line: &str| line.strip_prefix(name)?.strip_prefix(':')?.trim().parse().ok();
        self.text().lines().find_map(value)
    }

    /// The names in a folder.
    pub fn entries(&self) -> Vec<CString> {
        let records = self.read_all(libc::SYS_getdents64);
        let names = Entry::all(&records).map(|entry| entry.name());
        names.filter(|name| ![c".", c".."].contains(name)).map(CString::from).collect()
    }

    fn has_mount_at(&self, name: &CStr) -> bool {
        let status = Status::of(self.descriptor(), name, libc::AT_SYMLINK_NOFOLLOW);
        status.is_none_or(|it| it.0.stx_attributes & libc::STATX_ATTR_MOUNT_ROOT as u64 != 0)
    }

    /// Removes all that a folder holds, as far as it may. Links are not followed, and what is
    /// mounted in it is left alone.
    pub fn empty(&self) {
        for name in self.entries() {
            let path = name.as_ptr() as usize;
            // SAFETY: the path is a C string.
            let call = |number, flags| unsafe { sys::syscall(number, [self.0, path, flags]) };
            if call(libc::SYS_unlinkat, 0) == sys::error(libc::EISDIR) && !self.has_mount_at(&name)
            {
                call(libc::SYS_fchmodat, 0o700);
                self.open_within(&name).iter().for_each(Self::empty);
                call(libc::SYS_unlinkat, libc::AT_REMOVEDIR as usize);
            }
        }
    }
}

/// One record of `getdents64`.
pub struct Entry<'a>(&'a [u8]);

impl<'a> Entry<'a> {
    const LENGTH: usize = std::mem::offset_of!(libc::dirent64, d_reclen);
    const NAME: usize = std::mem::offset_of!(libc::dirent64, d_name);

    pub fn all(mut records: &'a [u8]) -> impl Iterator<Item = Self> {
        std::iter::from_fn(move || {
            let length = u16::from_ne_bytes(*records.get(Self::LENGTH..)?.first_chunk()?);
            records.split_off(..usize::from(length)).map(Self)
        })
    }

    pub fn name(&self) -> &'a CStr {
        CStr::from_bytes_until_nul(&self.0[Self::NAME..]).unwrap_or_default()
    }

    /// The record with another `name`.
    pub fn renamed(&self, name: &[u8]) -> Vec<u8> {
        let mut record = [&self.0[..Self::NAME], name].concat();
        let length = (record.len() + 1).next_multiple_of(8);
        record.resize(length, 0);
        record[Self::LENGTH..][..2].copy_from_slice(&(length as u16).to_ne_bytes());
        record
    }
}

impl Drop for File {
    fn drop(&mut self) {
        // SAFETY: the descriptor is this value's own.
        unsafe { sys::syscall(libc::SYS_close, [self.0]) };
    }
}

/// The path of what `descriptor` has open; empty if there is none.
pub fn path_of(descriptor: c_int) -> Vec<u8> {
    let link = match descriptor {
        libc::AT_FDCWD => "/proc/self/cwd\0".into(),
        _ => format!("/proc/self/fd/{descriptor}\0"),
    };
    let mut path = vec![0; libc::PATH_MAX as usize];
    let args = [link.as_ptr() as usize, path.as_mut_ptr() as usize, path.len()];
    // SAFETY: the link is a C string, and the pointer and length are those of `path`.
    path.truncate(unsafe { sys::syscall(libc::SYS_readlink, args) }.max(0) as usize);
    path
}
