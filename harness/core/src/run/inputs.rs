//! The named values that a test leaves to racefuzz.

use super::Run;
use super::outcome::Input;
use crate::choice::{Choice, Domain};
use crate::plan::Pinned;
use crate::symbolic::Loss;

impl Run {
    /// The value of the input called `name`, which is the same throughout the run. It does not
    /// depend on the schedule, or on which other inputs there are.
    pub fn input(&mut self, name: &str, domain: Domain) -> u64 {
        if let Some(known) = self.annotations.seen.inputs.iter_mut().find(|it| it.name == name) {
            known.is_unsteady |= known.domain != domain;
            let value = domain.fit(known.value);
            if matches!(known.domain, Domain::Bits(_)) && known.domain != domain {
                self.symbolic().lose(Loss::Unsteady(name.into()));
            }
            return value;
        }
        let (key, pinned) = (Pinned::new(name, 0).name, &self.choices.pinned);
        let value = match (pinned.iter().find(|it| it.name == key), domain) {
            (Some(pinned), _) => domain.fit(pinned.value),
            // Zero stands for the plainest value. A random one may be the length of a loop.
            (None, Domain::Bits(_)) if pinned.contains(&Pinned::PLAINEST) => 0,
            (None, _) => self.choose(Choice::Value { name: key, domain }),
        };
        let text = value.to_string();
        let input = Input { name: name.into(), domain, is_unsteady: false, value, text };
        self.annotations.seen.inputs.push(input);
        value
    }

    /// Sets how reports show the value of the input called `name`.
    pub fn show_input(&mut self, name: &str, text: &str) {
        if let Some(known) = self.annotations.seen.inputs.iter_mut().find(|it| it.name == name) {
            text.clone_into(&mut known.text);
        }
    }
}
