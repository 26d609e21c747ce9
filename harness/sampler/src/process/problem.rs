//! What can go wrong while the sampler is set up.

use core::ffi::CStr;
use core::fmt;

use super::sys::Errno;

/// Why the sampler stays off though it was asked for.
pub enum Problem {
    Unreadable(Errno),
    NoTable,
    Setting { name: &'static CStr, expected: &'static str },
    Log { path: &'static CStr, errno: Errno },
    ReadOnlyCode(Errno),
    Resources(Errno),
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = |name: &'static CStr| name.to_str().unwrap_or("?");
        match *self {
            Self::Unreadable(errno) => write!(f, "cannot read /proc/self/exe: {errno}"),
            Self::NoTable => f.write_str(
                "the executable's table of sites is missing or does not fit its code; use the file \
                 that `cargo racefuzz sample --build-only` or `cc --sample` made",
            ),
            Self::Setting { name, expected } => write!(f, "{} must be {expected}", text(name)),
            Self::Log { path, errno } => write!(f, "cannot append to `{}`: {errno}", text(path)),
            Self::ReadOnlyCode(errno) => write!(
                f,
                "cannot put breakpoints into the program's code: {errno}; allow it memory that is \
                 both writable and executable"
            ),
            Self::Resources(errno) => write!(f, "cannot set up: {errno}"),
        }
    }
}
