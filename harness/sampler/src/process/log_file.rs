//! The log's file, which stays usable whatever the program does with its descriptors.

use core::ffi::CStr;
use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::sys::{self, Errno};

pub struct LogFile {
    /// Absolute, since the program may change its folder.
    path: &'static CStr,
    descriptor: AtomicUsize,
    /// The device and inode.
    identity: (u64, u64),
}

impl LogFile {
    pub fn open(given: &CStr) -> Result<Self, Errno> {
        let descriptor = Self::descriptor_for(given)?;
        let (given, longest) = (given.to_bytes(), libc::PATH_MAX as usize);
        let path = sys::filled(0, longest + given.len() + 1)?;
        let mut start = 0;
        if !given.starts_with(b"/") {
            // SAFETY: the buffer is that long. The result counts the NUL.
            start = unsafe { sys::call(libc::SYS_getcwd, [sys::output(path), longest]) }?;
            path[start - 1] = b'/';
        }
        path[start..][..given.len()].copy_from_slice(given);
        let path = CStr::from_bytes_until_nul(path).unwrap_or_default();
        Ok(Self { path, descriptor: descriptor.into(), identity: identity(descriptor)? })
    }

    fn descriptor_for(path: &CStr) -> Result<usize, Errno> {
        sys::open(path, libc::O_WRONLY | libc::O_APPEND | libc::O_CREAT).map(sys::out_of_the_way)
    }

    /// The program may have closed the descriptor, and may even have another file under its number.
    pub fn append(&self, record: &[u8]) {
        let descriptor = self.descriptor.load(Relaxed);
        if identity(descriptor) == Ok(self.identity) {
            sys::write(descriptor, record);
        } else if let Ok(reopened) = Self::descriptor_for(self.path) {
            sys::write(reopened, record);
            if identity(reopened) == Ok(self.identity) {
                self.descriptor.store(reopened, Relaxed);
            } else {
                sys::close(reopened);
            }
        }
    }
}

fn identity(descriptor: usize) -> Result<(u64, u64), Errno> {
    sys::status(descriptor).map(|status| (status.st_dev, status.st_ino))
}
