//! The functions of libc and other libraries that this library's own definitions hide.

use std::ffi::CStr;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use super::sys;

/// The definition of a function that this library's own hides.
pub struct Original {
    name: &'static CStr,
    address: AtomicUsize,
}

impl Original {
    /// `name` must end with a zero.
    pub const fn named(name: &'static str) -> Self {
        let Ok(name) = CStr::from_bytes_with_nul(name.as_bytes()) else { panic!() };
        Self { name, address: AtomicUsize::new(0) }
    }

    #[inline]
    pub fn address(&self) -> usize {
        match self.address.load(Relaxed) {
            0 => self.look_up(),
            address => address,
        }
    }

    #[cold]
    fn look_up(&self) -> usize {
        // Before glibc 2.36, `dlsym` finds the obsolete one of two versions, which for condition
        // variables has another layout.
        // SAFETY: the name and the version are C strings.
        let found = unsafe {
            let is_condvar = self.name.to_bytes().starts_with(b"pthread_cond_");
            let current =
                || libc::dlvsym(libc::RTLD_NEXT, self.name.as_ptr(), c"GLIBC_2.3.2".as_ptr());
            (is_condvar.then(current).filter(|found| !found.is_null()))
                .unwrap_or_else(|| libc::dlsym(libc::RTLD_NEXT, self.name.as_ptr()))
        };
        if found.is_null() {
            sys::die(&format!("no library defines {:?}", self.name));
        }
        self.address.store(found as usize, Relaxed);
        found as usize
    }

    /// Calls the function, with the registers of unused arguments undefined.
    ///
    /// # Safety
    /// As for that function, which must take and return only integers and pointers.
    pub unsafe fn call<const N: usize>(&self, given: [usize; N]) -> usize {
        type Function = unsafe extern "C" fn(usize, usize, usize, usize, usize, usize) -> usize;
        let mut args = [0; 6];
        args[..N].copy_from_slice(&given);
        let [a, b, c, d, e, f] = args;
        // SAFETY: such arguments travel in registers, so a callee ignores the extra ones.
        unsafe { std::mem::transmute::<usize, Function>(self.address())(a, b, c, d, e, f) }
    }
}

/// The [`Original`] of the function `name`.
macro_rules! original {
    ($name:ident) => {{
        use $crate::os::original::Original;
        static ORIGINAL: Original = Original::named(concat!(stringify!($name), "\0"));
        &ORIGINAL
    }};
}
