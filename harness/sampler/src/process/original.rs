//! libc's own versions of the functions that the executable replaces.

use core::ffi::{CStr, c_void};
use core::marker::PhantomData;
use core::sync::atomic::{AtomicPtr, Ordering::Relaxed};
use core::{mem, ptr};

/// A function of libc, which is looked up when it is first needed. `F` is a pointer to it.
pub struct Original<F> {
    name: &'static str,
    address: AtomicPtr<c_void>,
    signature: PhantomData<F>,
}

impl<F> Original<F> {
    /// The function called `name`, which must end with a NUL.
    pub const fn new(name: &'static str) -> Self {
        Self { name, address: AtomicPtr::new(ptr::null_mut()), signature: PhantomData }
    }

    /// Null if this libc lacks the function. The first call must not be in a signal handler.
    pub fn address(&self) -> *mut c_void {
        if self.address.load(Relaxed).is_null() {
            let name = CStr::from_bytes_until_nul(self.name.as_bytes()).unwrap_or_default();
            // SAFETY: the name ends with a NUL.
            self.address.store(unsafe { libc::dlsym(libc::RTLD_NEXT, name.as_ptr()) }, Relaxed);
        }
        self.address.load(Relaxed)
    }

    /// # Safety
    ///
    /// libc must have the function, and `F` must be its type.
    pub unsafe fn get(&self) -> F {
        // SAFETY: the caller's promise.
        unsafe { mem::transmute_copy(&self.address()) }
    }
}
