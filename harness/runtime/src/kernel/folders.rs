//! Reading and emptying folders, without libc.

use std::ffi::{CStr, CString, c_int};

use crate::sys;

/// An open file or folder.
pub struct File(usize);

impl File {
    const WORKING_DIR: Self = Self(libc::AT_FDCWD as usize);

    /// Opens `path` for reading, unless it is a symbolic link.
    pub fn open(path: &CStr) -> Option<Self> {
        std::mem::ManuallyDrop::new(Self::WORKING_DIR).open_within(path)
    }

    pub fn open_within(&self, path: &CStr) -> Option<Self> {
        const FLAGS: c_int = libc::O_RDONLY | libc::O_CLOEXEC | libc::O_NOFOLLOW | libc::O_NONBLOCK;
        // SAFETY: the path is a C string.
        let opened = unsafe {
            sys::syscall(libc::SYS_openat, [self.0, path.as_ptr() as usize, FLAGS as usize])
        };
        usize::try_from(opened).ok().map(Self)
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

    /// The names in a folder.
    pub fn entries(&self) -> Vec<CString> {
        const LENGTH: usize = std::mem::offset_of!(libc::dirent64, d_reclen);
        const NAME: usize = std::mem::offset_of!(libc::dirent64, d_name);
        let records = self.read_all(libc::SYS_getdents64);
        let (mut rest, mut names) = (&records[..], Vec::new());
        while rest.len() > NAME {
            let name = CStr::from_bytes_until_nul(&rest[NAME..]).ok();
            names.extend(name.filter(|name| ![c".", c".."].contains(name)).map(CString::from));
            rest = &rest[u16::from_ne_bytes([rest[LENGTH], rest[LENGTH + 1]]).into()..];
        }
        names
    }

    /// Removes all that a folder holds, as far as it may. Links are not followed.
    pub fn empty(&self) {
        for name in self.entries() {
            let path = name.as_ptr() as usize;
            // SAFETY: the path is a C string.
            let call = |number, flags| unsafe { sys::syscall(number, [self.0, path, flags]) };
            if call(libc::SYS_unlinkat, 0) == sys::error(libc::EISDIR) {
                call(libc::SYS_fchmodat, 0o700);
                self.open_within(&name).iter().for_each(Self::empty);
                call(libc::SYS_unlinkat, libc::AT_REMOVEDIR as usize);
            }
        }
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
