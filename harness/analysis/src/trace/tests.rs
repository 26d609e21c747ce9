//! Ways for tests to make recordings, and to show them.

use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};

use super::{Action, Builder, Recording};

/// The recording of a text such as `a: acq(m) w(x) rel(m); b: r(x) br`. Each event's location is
/// its index.
pub fn from_text(text: &str) -> Recording {
    let (mut builder, mut thread, mut count) = (Builder::new(), "", 0);
    for word in text.split([' ', ';']).filter(|word| !word.is_empty()) {
        if let Some(name) = word.strip_suffix(':') {
            thread = name;
            continue;
        }
        let action = match word.trim_end_matches(')').split_once('(').unwrap_or((word, "")) {
            ("r", name) => Action::Read(name),
            ("w", name) => Action::Write(name),
            ("load", name) => Action::Load(name),
            ("store", name) => Action::Store(name),
            ("update", name) => Action::Update(name),
            ("acq", name) => Action::Acquire(name),
            ("racq", name) => Action::AcquireShared(name),
            ("rel", name) => Action::Release(name),
            ("fork", name) => Action::Fork(name),
            ("join", name) => Action::Join(name),
            ("wake", name) => Action::Notify(name),
            ("br", _) => Action::Branch,
            _ => panic!("no such action: {word}"),
        };
        builder.event(thread, action, &count.to_string());
        count += 1;
    }
    builder.build().unwrap()
}

pub struct Dice(ChaCha8Rng);

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self(ChaCha8Rng::seed_from_u64(seed))
    }

    pub fn below(&mut self, bound: usize) -> usize {
        self.0.next_u32() as usize % bound
    }
}

/// A short, well-formed trace for [`from_text`]. Each has its own choice of features, so that none
/// drowns another.
pub fn random_text(dice: &mut Dice) -> String {
    let threads = [2, 2, 3, 3, 4][dice.below(5)];
    let (variables, locks) = (1 + dice.below(3), 1 + dice.below(3));
    let [branches, atomics, readers, signals, disorder] =
        [2, 4, 4, 4, 4].map(|n| dice.below(n) == 0);
    let patience = 2 + dice.below(6);
    let mut held: Vec<Vec<(usize, bool)>> = vec![Vec::new(); threads];
    let (mut started, mut joined) = (vec![false; threads], vec![false; threads]);
    let (mut words, mut thread) = (Vec::new(), 0);
    for _ in 0..14 + dice.below(18) {
        if dice.below(if held[thread].is_empty() { 2 } else { 2 * patience }) == 0 {
            thread = dice.below(threads);
        }
        let (other, variable, lock) =
            (dice.below(threads), dice.below(variables), dice.below(locks));
        let shared = readers && dice.below(2) == 0;
        let is_free = !held[thread].iter().any(|hold| hold.0 == lock)
            && held.iter().flatten().all(|hold| hold.0 != lock || shared && hold.1);
        let word = match dice.below(12) {
            _ if joined[thread] => continue,
            0..4 if is_free => {
                held[thread].push((lock, shared));
                format!("{}(m{lock})", if shared { "racq" } else { "acq" })
            }
            2..7 if !held[thread].is_empty() => {
                let top = held[thread].len() - 1;
                format!(
                    "rel(m{})",
                    held[thread].remove(if disorder { dice.below(top + 1) } else { top }).0
                )
            }
            7 if branches => "br".to_owned(),
            8 if signals && other != thread && !joined[other] => {
                joined[other] = held[other].is_empty() && dice.below(3) == 0;
                let word = if started[other] { "wake" } else { "fork" };
                format!("{}(t{other})", if joined[other] { "join" } else { word })
            }
            9 | 10 if atomics => {
                format!("{}(v{variable})", ["load", "store", "update"][dice.below(3)])
            }
            _ if held[thread].is_empty() && dice.below(2) == 0 => continue,
            _ => format!("{}(v{variable})", ["r", "w"][dice.below(2)]),
        };
        started[thread] = true;
        words.push(format!("t{thread}: {word}"));
    }
    words.join("; ")
}

/// One line for each event, with names.
pub fn describe(recording: &Recording) -> Vec<String> {
    let names = &recording.summary.names;
    let line = |event: &super::Event| {
        let object = event.space().map_or("", |space| names.name(space, event.object));
        let location = names.location_name(event.location);
        format!("{} {:?} {object} {location}", names.thread(event.thread), event.op)
    };
    recording.events.iter().map(line).collect()
}
