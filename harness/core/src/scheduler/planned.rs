//! Giving planned answers to a few choices, and leaving all else to another scheduler.
//!
//! This is to stale reads and spurious events what RaceFuzzer is to races. It draws no random
//! number, so a run repeats the one that the answers were predicted from, up to the first of them.

use super::hint::Hint;
use super::needs::Needs;
use super::{Feedback, Scheduler};
use crate::choice::{Answer, Chance, Choice, ChoiceId};
use crate::engine::{ActorId, Engine, Step};

pub struct Planned {
    pub answers: Vec<Answer>,
    pub otherwise: Box<dyn Scheduler>,
}

impl Scheduler for Planned {
    fn next_actor(&mut self, engine: &mut Engine, hint: Hint) -> Option<ActorId> {
        self.otherwise.next_actor(engine, hint)
    }

    fn choose(
        &mut self,
        engine: &Engine,
        id: ChoiceId,
        choice: Choice,
        chance: &mut Chance,
    ) -> u64 {
        let unplanned = self.otherwise.choose(engine, id, choice, chance);
        let planned = self.answers.iter().find(|answer| answer.choice == id);
        planned.map_or(unplanned, |answer| choice.fit(answer.option))
    }

    fn needs(&self) -> Needs {
        self.otherwise.needs()
    }

    fn arrive(&mut self, engine: &mut Engine, step: Step) -> bool {
        self.otherwise.arrive(engine, step)
    }

    fn finish(&mut self, engine: &Engine) -> Feedback {
        self.otherwise.finish(engine)
    }
}
