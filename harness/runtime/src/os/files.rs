//! Files and folders that this library opens for itself, without libc.

use std::ffi::{CStr, CString, c_int};

use super::sys;
use crate::arch;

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
        // SAFETY: the path is a C string, and the descriptor is new.
        unsafe { Self::adopt(syscall!(SYS_openat, self.0, path.as_ptr(), flags)) }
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

    pub fn write(&self, bytes: &[u8]) {
        // SAFETY: the pointer and length are those of a slice.
        unsafe { syscall!(SYS_write, self.0, bytes.as_ptr(), bytes.len()) };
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
                let count @ 1.. = arch::syscall(call, [self.0, room, CHUNK]) else { return bytes };
                bytes.set_len(bytes.len() + count as usize);
            }
        }
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.read_all(libc::SYS_read)).into_owned()
    }

    /// The names in a folder.
    pub fn entries(&self) -> Vec<CString> {
        let records = self.read_all(libc::SYS_getdents64);
        let names = FolderEntry::all(&records).map(|entry| entry.name());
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
            let call = |number, flags| unsafe { arch::syscall(number, [self.0, path, flags]) };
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
pub struct FolderEntry<'a>(&'a [u8]);

impl<'a> FolderEntry<'a> {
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
        unsafe { syscall!(SYS_close, self.0) };
    }
}

/// A device and an inode.
pub type FileId = (libc::dev_t, u64);

/// What the kernel knows of a file.
#[derive(Clone, Copy)]
pub struct Status(pub libc::statx);

impl Status {
    /// The status of the file at `path` within `folder`, or of `folder` itself if the path is
    /// empty.
    pub fn of(folder: c_int, path: &CStr, flags: c_int) -> Option<Self> {
        let (flags, wanted) =
            (flags | libc::AT_EMPTY_PATH, libc::STATX_BASIC_STATS | libc::STATX_BTIME);
        // SAFETY: it is plain data, which outlives the call, and the path is a C string.
        unsafe {
            let mut status: libc::statx = std::mem::zeroed();
            (syscall!(SYS_statx, folder, path.as_ptr(), flags, wanted, &raw mut status) == 0)
                .then_some(Self(status))
        }
    }

    /// The status of the file which `descriptor` has open.
    pub fn of_open(descriptor: c_int) -> Option<Self> {
        Self::of(descriptor, c"", 0)
    }

    pub fn id(&self) -> FileId {
        (libc::makedev(self.0.stx_dev_major, self.0.stx_dev_minor), self.0.stx_ino)
    }

    /// The file's `S_IFMT` bits.
    pub fn kind(&self) -> libc::mode_t {
        libc::mode_t::from(self.0.stx_mode) & libc::S_IFMT
    }
}

fn control(descriptor: c_int, command: c_int, mode: isize) -> isize {
    // SAFETY: the commands for a descriptor's mode take no pointer.
    unsafe { syscall!(SYS_fcntl, descriptor, command, mode) }
}

/// Whether `descriptor` is open, and calls on it wait.
pub fn is_blocking(descriptor: c_int) -> bool {
    let mode = control(descriptor, libc::F_GETFL, 0);
    mode >= 0 && mode as c_int & libc::O_NONBLOCK == 0
}

/// Does `action` while calls on `descriptor` do not wait.
pub fn without_blocking<T>(descriptor: c_int, action: impl FnOnce() -> T) -> T {
    let mode = control(descriptor, libc::F_GETFL, 0);
    if mode < 0 || mode as c_int & libc::O_NONBLOCK != 0 {
        return action();
    }
    control(descriptor, libc::F_SETFL, mode | libc::O_NONBLOCK as isize);
    let result = action();
    control(descriptor, libc::F_SETFL, mode);
    result
}

/// Has calls on `descriptor` wait.
pub fn make_blocking(descriptor: c_int) {
    control(descriptor, libc::F_SETFL, 0);
}

/// Whether `descriptor` is open for reading only.
pub fn is_read_only(descriptor: c_int) -> bool {
    control(descriptor, libc::F_GETFL, 0) as c_int & libc::O_ACCMODE == libc::O_RDONLY
}
