//! Keeping a [`Proxy`] for each live thread, once a run has asked the kernel about one.

use super::isolation;
use crate::os::proxy::{Proxy, rename_real_thread};
use crate::os::sys;
use crate::state::{Runtime, with};

/// Gives each live thread a proxy with its name, and ends the proxies of the other threads.
pub fn update() {
    isolation::isolate();
    with(Runtime::update_proxies);
}

impl Runtime {
    fn update_proxies(&mut self) {
        for thread in self.process.threads.ids().collect::<Vec<_>>() {
            let threads = &mut self.process.threads;
            if threads[thread].has_ended {
                continue;
            }
            if threads.real_id(thread).is_none() {
                // Attributes change only just after an update, so the nearest ancestor that has a
                // proxy still has those which this thread inherited.
                let mut ancestors = std::iter::successors(Some(thread), |&it| threads[it].parent);
                let model = ancestors.find_map(|it| threads.real_id(it));
                threads[thread].proxy = Some(Proxy::start(model.unwrap_or_else(sys::process_id)));
            }
            if let Some(id) = threads.real_id(thread) {
                rename_real_thread(id, &self.name_of(thread));
            }
        }
        let threads = &mut self.process.threads;
        for thread in threads.all_mut() {
            thread.proxy.take_if(|_| thread.has_ended).into_iter().for_each(Proxy::end);
        }
    }
}
