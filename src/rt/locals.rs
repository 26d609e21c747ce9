//! The values of the shims' thread-locals, which each virtual thread of each run has for itself.

use std::any::Any;
use std::rc::Rc;

use super::current::{Current, current};
use super::execution::{Execution, Local};
use super::unwind;

impl Current {
    /// The running thread's value for `key`, made by `init` at first. None once it is destroyed.
    pub fn local<T: 'static>(self, key: usize, init: impl FnOnce() -> T) -> Option<Rc<T>> {
        let value = self.find_local(key).unwrap_or_else(|| {
            let value: Rc<dyn Any> = Rc::new(init());
            // The initialiser may have used the key itself.
            self.find_local(key).unwrap_or_else(|| {
                let has_destructor = std::mem::needs_drop::<T>();
                let local = Local { key, value: Some(Rc::clone(&value)), has_destructor };
                self.with(|execution| execution.thread().locals.push(local));
                Some(value)
            })
        });
        value.map(|value| value.downcast().expect("a key has one type"))
    }

    fn find_local(self, key: usize) -> Option<Option<Rc<dyn Any>>> {
        self.with(|it| Some(it.thread().locals.iter().find(|it| it.key == key)?.value.clone()))
    }

    /// Destroys the running thread's values, the newest first.
    pub fn destroy_locals(self) {
        let newest = |execution: &mut Execution| {
            let locals = execution.thread().locals.iter_mut().rev();
            locals.filter(|local| local.has_destructor).find_map(|local| local.value.take())
        };
        while let Some(value) = self.with(newest) {
            unwind::contain(|| drop(value));
        }
    }
}

/// Has the calling host destroy the values that the destructors of `std`'s thread-locals make.
/// This must come before the program uses any of those, so that `std` destroys the guard after them.
pub fn destroy_at_exit() {
    struct Guard;

    impl Drop for Guard {
        fn drop(&mut self) {
            current().into_iter().for_each(Current::destroy_locals);
        }
    }

    thread_local!(static GUARD: Guard = const { Guard });
    GUARD.with(|_| ());
}
