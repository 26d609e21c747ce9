//! The state from which every run starts.

use racefuzz_core::engine::{ActorId, Reason};
use racefuzz_core::run::Run;
use racefuzz_core::symbols::Statement;

use crate::fiber::{Context, Destructor, Fiber};
use crate::hooks::pthread::thread::new_thread;
use crate::memory::heap::shadow_of;
use crate::memory::saved::Saved;
use crate::memory::statics;
use crate::os::sys;
use crate::state::{RunState, Runtime, ThreadRequest};

pub struct Checkpoint {
    memory: Vec<Saved>,
    main: (Fiber, Context),
    keys: Vec<Option<Destructor>>,
    /// The thread that libtest has asked for.
    test: Option<ThreadRequest>,
}

impl Checkpoint {
    /// Saves a program whose only fiber has stopped, with its stack `in_use` down to that address.
    pub fn take(
        runtime: &mut Runtime,
        in_use: usize,
        test: Option<ThreadRequest>,
    ) -> Result<Self, String> {
        runtime.process.take_snapshot();
        let fiber = runtime.fiber().clone();
        let context =
            runtime.now.contexts[ActorId::ROOT].take().ok_or("the main thread is gone")?;
        let (heap, lease) = (runtime.heap.used(), &fiber.lease);
        let others =
            [shadow_of(heap.clone()), heap, in_use..lease.stack.0.end, lease.thread_locals.clone()];
        // SAFETY: none of this memory is ever unmapped.
        let save = |range| unsafe { Saved::new(range) };
        statics::adopt(runtime.statics.iter().cloned().map(save).collect());
        Ok(Self {
            memory: others.map(save).into(),
            main: (fiber, context),
            keys: runtime.now.keys.clone(),
            test,
        })
    }

    /// Puts the program back, ready for `run`.
    pub fn restore(&self, runtime: &mut Runtime, run: Run) {
        // SAFETY: no fiber is running, and the context's stack is among what is restored.
        let context = unsafe {
            statics::restore();
            self.memory.iter().for_each(|saved| saved.restore());
            self.main.1.duplicate()
        };
        runtime.heap.reset();
        runtime.slots.reset();
        runtime.process.reset(self.test.is_some());
        runtime.now = RunState::new(run);
        runtime.now.keys.clone_from(&self.keys);
        if let Some(test) = self.test {
            let thread = new_thread(&mut runtime.slots, test);
            runtime.add_fiber(
                ActorId::ROOT,
                thread.unwrap_or_else(|| sys::die("cannot start a thread")),
            );
            let harness = runtime.now.run.spawn(None, Statement::default());
            runtime.now.run.engine.block(harness, Reason::Actor(ActorId::ROOT), None);
        }
        runtime.add_fiber(runtime.process.threads.main, (self.main.0.clone(), context));
    }
}
