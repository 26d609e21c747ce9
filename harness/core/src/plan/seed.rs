//! The word that users see: a whole plan, and the build and test that it is for.
//!
//! A seed is Crockford's base 32 of a version byte, a postcard-encoded body, the plan's inputs and
//! answers if it has any, and a 16-bit checksum.
//!
//! The body has wire types of its own, packed to keep the word short, so that [`Plan`] can change
//! without changing what old seeds mean.

use std::fmt;
use std::str::FromStr;
use std::sync::LazyLock;

use data_encoding::{Encoding, Specification};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::hash::hash;
use super::{Checks, MemoryModel, Plan, Policy, RunConfig, TaskOrder};
use crate::candidate::{Candidate, CandidateStep, Link, Resolution};
use crate::engine::{ActorKey, Nanos};
use crate::schedule::Schedule;
use crate::scheduler::{Deviation, SamplerKind, SchedulePrefix, SleepEntry};
use crate::symbols::{Site, StatementKey};

const VERSION: u8 = 1;

static BASE32: LazyLock<Encoding> = LazyLock::new(|| {
    let mut specification = Specification::new();
    specification.symbols.push_str("0123456789abcdefghjkmnpqrstvwxyz");
    specification.translate.from.push_str("ABCDEFGHJKMNPQRSTVWXYZ");
    specification.translate.to.push_str("abcdefghjkmnpqrstvwxyz");
    specification.encoding().expect("32 distinct symbols make an encoding")
});

/// All that is needed to repeat one run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Seed {
    /// What was run.
    pub subject: Subject,
    /// How.
    pub plan: Plan,
    /// Whether the finding is in the run's trace: accesses that the memory model leaves unordered.
    pub check_ordering: bool,
}

/// One test or program of one build.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Subject {
    /// A hash of the code.
    pub build: [u8; 4],
    /// A hash of the test's or program's name.
    pub name: [u8; 3],
    /// What to build to get it.
    pub kind: SubjectKind,
}

/// The kinds of thing that can be fuzzed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum SubjectKind {
    /// A test.
    Test,
    /// A binary target, with its arguments.
    Bin(Vec<String>),
    /// An example target, with its arguments.
    Example(Vec<String>),
}

impl Subject {
    /// The subject called `name` in the build with the given fingerprint.
    pub fn new(fingerprint: u64, name: &str, kind: SubjectKind) -> Self {
        let [a, b, c, ..] = hash(name.as_bytes()).to_le_bytes();
        Self { build: hash(&fingerprint.to_le_bytes()).to_le_bytes(), name: [a, b, c], kind }
    }
}

/// Why a word is no seed.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum SeedError {
    /// The user has mistaken a campaign's seed for a finding's.
    #[error("a number is the seed of a whole campaign, for `--seed`; a finding's seed is a word")]
    Number,
    /// It has a character outside the alphabet.
    #[error("{0:?} cannot occur in a seed")]
    Character(char),
    /// Its checksum or structure is wrong.
    #[error("it is cut short or mistyped")]
    Damaged,
    /// It is intact, but in a format that this version does not know.
    #[error("it is in format {0}, from a newer racefuzz; this one reads format {VERSION}")]
    Version(u8),
}

#[derive(Serialize, Deserialize)]
struct Body {
    random: [u8; 4],
    subject: Subject,
    /// The postponement timeout, below [`CHECK_ORDERING`], [`HAS_CHOICE_CONFIG`] and [`HAS_CHECKS`].
    timeout: u8,
    policy: WirePolicy,
    /// None for the default of format 1.
    config: Option<ThreadConfig>,
    /// The steps of all candidates.
    steps: Vec<WireStep>,
}

const CHECK_ORDERING: u8 = 0x80;
/// Says that a [`ChoiceConfig`] follows the body.
const HAS_CHOICE_CONFIG: u8 = 0x40;
/// Says that [`Checks`] come next.
const HAS_CHECKS: u8 = 0x20;

/// The two parts of a [`RunConfig`], with its fields in order.
type ThreadConfig = (u16, bool, bool, u64);
type ChoiceConfig = (TaskOrder, Nanos, MemoryModel, bool);

/// The parts of `config` that are not the default.
fn split(config: RunConfig) -> (Option<ThreadConfig>, Option<ChoiceConfig>) {
    let [own, usual] = [config, RunConfig::default()].map(|it| {
        (
            (it.cpus, it.early_timeouts, it.recognise_locks, it.max_steps),
            (it.task_order, it.max_delay, it.memory_model, it.spurious),
        )
    });
    (Some(own.0).filter(|&it| it != usual.0), Some(own.1).filter(|&it| it != usual.1))
}

fn join(threads: Option<ThreadConfig>, choices: Option<ChoiceConfig>) -> RunConfig {
    let mut it = RunConfig::default();
    if let Some(threads) = threads {
        (it.cpus, it.early_timeouts, it.recognise_locks, it.max_steps) = threads;
    }
    if let Some(choices) = choices {
        (it.task_order, it.max_delay, it.memory_model, it.spurious) = choices;
    }
    it
}

#[derive(Serialize, Deserialize)]
enum WirePolicy {
    Random,
    Pos,
    /// Only read, as is the next: stored failure files have them. PCT draws its own depth.
    Pct {
        _depth: u8,
        length: u32,
    },
    Urw(Vec<u32>),
    Replay(Box<Schedule>),
    /// Only read. It is a [`SchedulePrefix`] without its last field.
    FirstDpor {
        deviations: Vec<Deviation>,
        sleep_set: Vec<SleepEntry>,
        extra_points: Vec<Site>,
        loop_bound: u16,
        short_loops: Vec<(Site, u16)>,
        spin_limit: u32,
        is_bounded: bool,
    },
    Sample(SamplerKind, Vec<u32>),
    Dpor(Box<SchedulePrefix>),
}

impl From<Policy> for WirePolicy {
    fn from(policy: Policy) -> Self {
        match policy {
            _ if policy == Policy::RANDOM => Self::Random,
            _ if policy == Policy::POS => Self::Pos,
            Policy::Sample { sampler, lengths } => Self::Sample(sampler, lengths),
            Policy::Replay(schedule) => Self::Replay(schedule),
            Policy::Dpor(prefix) => Self::Dpor(prefix),
        }
    }
}

impl From<WirePolicy> for Policy {
    fn from(policy: WirePolicy) -> Self {
        let sample = |sampler, lengths| Self::Sample { sampler, lengths };
        match policy {
            WirePolicy::Random => Self::RANDOM,
            WirePolicy::Pos => Self::POS,
            WirePolicy::Pct { length, .. } => sample(SamplerKind::Pct, vec![length]),
            WirePolicy::Urw(lengths) => sample(SamplerKind::Urw, lengths),
            WirePolicy::Sample(sampler, lengths) => sample(sampler, lengths),
            WirePolicy::Replay(schedule) => Self::Replay(schedule),
            WirePolicy::Dpor(prefix) => Self::Dpor(prefix),
            WirePolicy::FirstDpor {
                deviations,
                sleep_set,
                extra_points,
                loop_bound,
                short_loops,
                spin_limit,
                is_bounded,
            } => Self::Dpor(Box::new(SchedulePrefix {
                deviations,
                sleep_set,
                extra_points,
                loop_bound,
                short_loops,
                spin_limit,
                is_bounded,
                not_retried: Vec::new(),
            })),
        }
    }
}

#[derive(Serialize, Deserialize)]
enum WireStep {
    /// The commonest case: the first of a pair, by a given actor.
    First(WireStatement, u16, u32),
    /// The second of a pair, by a given actor.
    Second(WireStatement, u16, u32),
    /// Any other step.
    Other {
        statements: Vec<WireStatement>,
        /// The party, and [`OPENS`], [`ADJACENT`], [`RANDOM`] and [`FORBIDDEN`] below it.
        flags: u16,
        /// Both are one more than the value, and 0 for none.
        actor: u32,
        occurrence: u32,
        link: Link,
    },
}

const OPENS: u16 = 1;
const ADJACENT: u16 = 2;
const RANDOM: u16 = 4;
const FORBIDDEN: u16 = 8;
const PARTY_SHIFT: u16 = 4;

type WireStatement = (u32, u8);

fn pack(candidate: &Candidate, wire: &mut Vec<WireStep>) {
    let statement = |key: &StatementKey| (key.site.0, key.context);
    let exact =
        |step: &CandidateStep| match (step.statements.as_slice(), step.actor, step.occurrence) {
            ([only], Some(actor), Some(occurrence)) => Some((statement(only), actor.0, occurrence)),
            _ => None,
        };
    if let [first, second] = candidate.steps.as_slice()
        && *candidate == Candidate::pair(first.clone(), second.clone())
        && let (Some(a), Some(b)) = (exact(first), exact(second))
    {
        return wire.extend([WireStep::First(a.0, a.1, a.2), WireStep::Second(b.0, b.1, b.2)]);
    }
    wire.extend(candidate.steps.iter().enumerate().map(|(index, step)| {
        let flags = [
            (OPENS, index == 0),
            (ADJACENT, step.adjacent),
            (RANDOM, candidate.resolution == Resolution::Random),
            (FORBIDDEN, candidate.forbidden),
        ];
        let set: u16 = flags.iter().filter(|(_, set)| *set).map(|(flag, _)| flag).sum();
        WireStep::Other {
            statements: step.statements.iter().map(statement).collect(),
            flags: u16::from(step.party) << PARTY_SHIFT | set,
            actor: step.actor.map_or(0, |key| u32::from(key.0) + 1),
            occurrence: step.occurrence.map_or(0, |count| count.saturating_add(1)),
            link: step.link,
        }
    }));
}

fn unpack(wire: Vec<WireStep>) -> Option<Vec<Candidate>> {
    let statement = |(site, context)| StatementKey { site: Site(site), context };
    let exact = |at, actor, occurrence| CandidateStep {
        actor: Some(ActorKey(actor)),
        occurrence: Some(occurrence),
        ..CandidateStep::at(statement(at), 0)
    };
    let mut candidates = Vec::new();
    let mut wire = wire.into_iter();
    while let Some(step) = wire.next() {
        match step {
            WireStep::First(at, actor, occurrence) => {
                let first = exact(at, actor, occurrence);
                let WireStep::Second(at, actor, occurrence) = wire.next()? else { return None };
                candidates.push(Candidate::pair(first, exact(at, actor, occurrence)));
            }
            WireStep::Second(..) => return None,
            WireStep::Other { statements, flags, actor, occurrence, link } => {
                if flags & OPENS != 0 {
                    let random = flags & RANDOM != 0;
                    candidates.push(Candidate {
                        steps: Vec::new(),
                        resolution: if random { Resolution::Random } else { Resolution::InOrder },
                        forbidden: flags & FORBIDDEN != 0,
                    });
                }
                candidates.last_mut()?.steps.push(CandidateStep {
                    statements: statements.into_iter().map(statement).collect(),
                    party: (flags >> PARTY_SHIFT) as u8,
                    actor: actor.checked_sub(1).map(|key| ActorKey(key as u16)),
                    occurrence: occurrence.checked_sub(1),
                    adjacent: flags & ADJACENT != 0,
                    link,
                });
            }
        }
    }
    candidates.iter().all(Candidate::is_well_formed).then_some(candidates)
}

/// The value at the start of `bytes` with what follows it, unless there are no bytes.
fn optional<T: DeserializeOwned>(bytes: &[u8]) -> Result<(Option<T>, &[u8]), SeedError> {
    match bytes {
        [] => Ok((None, bytes)),
        _ => match postcard::take_from_bytes(bytes) {
            Ok((value, rest)) => Ok((Some(value), rest)),
            Err(_) => Err(SeedError::Damaged),
        },
    }
}

fn checksum(bytes: &[u8]) -> [u8; 2] {
    (hash(bytes) as u16).to_le_bytes()
}

impl fmt::Display for Seed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let plan = &self.plan;
        let (config, choice_config) = split(plan.config);
        let checks = Some(plan.checks).filter(|&it| it != Checks::default());
        let flag = |flag, is_set| if is_set { flag } else { 0 };
        let mut body = Body {
            random: plan.random.to_le_bytes(),
            subject: self.subject.clone(),
            timeout: plan.postponement_timeout
                | flag(CHECK_ORDERING, self.check_ordering)
                | flag(HAS_CHOICE_CONFIG, choice_config.is_some())
                | flag(HAS_CHECKS, checks.is_some()),
            policy: plan.policy.clone().into(),
            config,
            steps: Vec::new(),
        };
        plan.candidates.iter().for_each(|candidate| pack(candidate, &mut body.steps));
        let mut bytes = postcard::to_extend(&body, vec![VERSION]).map_err(|_| fmt::Error)?;
        if let Some(choice_config) = choice_config {
            bytes = postcard::to_extend(&choice_config, bytes).map_err(|_| fmt::Error)?;
        }
        if let Some(checks) = checks {
            bytes = postcard::to_extend(&checks, bytes).map_err(|_| fmt::Error)?;
        }
        if !plan.inputs.is_empty() || plan.answers.is_some() {
            bytes = postcard::to_extend(&plan.inputs, bytes).map_err(|_| fmt::Error)?;
        }
        if let Some(answers) = &plan.answers {
            bytes = postcard::to_extend(answers, bytes).map_err(|_| fmt::Error)?;
        }
        bytes.extend(checksum(&bytes));
        f.write_str(&BASE32.encode(&bytes))
    }
}

impl FromStr for Seed {
    type Err = SeedError;

    fn from_str(word: &str) -> Result<Self, SeedError> {
        let word = word.trim();
        if word.parse::<u64>().is_ok() {
            return Err(SeedError::Number);
        }
        let symbols = BASE32.specification().symbols;
        if let Some(stray) = word.chars().find(|c| !symbols.contains(c.to_ascii_lowercase())) {
            return Err(SeedError::Character(stray));
        }
        let bytes = BASE32.decode(word.as_bytes()).map_err(|_| SeedError::Damaged)?;
        let (signed, sum) = bytes.split_last_chunk().ok_or(SeedError::Damaged)?;
        let (body, rest): (Body, _) = match signed {
            _ if *sum != checksum(signed) => return Err(SeedError::Damaged),
            [VERSION, body @ ..] => {
                postcard::take_from_bytes(body).map_err(|_| SeedError::Damaged)?
            }
            [version, ..] => return Err(SeedError::Version(*version)),
            [] => return Err(SeedError::Damaged),
        };
        let (choice_config, rest) =
            if body.timeout & HAS_CHOICE_CONFIG != 0 { optional(rest)? } else { (None, rest) };
        let (checks, rest) =
            if body.timeout & HAS_CHECKS != 0 { optional(rest)? } else { (None, rest) };
        let (inputs, rest) = optional(rest)?;
        let (answers, _) = optional(rest)?;
        let plan = Plan {
            checks: checks.unwrap_or_default(),
            abridges_hangs: false,
            breaks_off_at: None,
            logged: false,
            measures_coverage: false,
            strengthened: Vec::new(),
            inputs: inputs.unwrap_or_default(),
            answers,
            random: u32::from_le_bytes(body.random),
            policy: body.policy.into(),
            candidates: unpack(body.steps).ok_or(SeedError::Damaged)?,
            postponement_timeout: body.timeout & !(CHECK_ORDERING | HAS_CHOICE_CONFIG | HAS_CHECKS),
            config: join(body.config, choice_config),
        };
        Ok(Self { subject: body.subject, plan, check_ordering: body.timeout & CHECK_ORDERING != 0 })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::choice::{Answer, ChoiceId, ChoiceKind};

    fn step(site: u32, actor: u16) -> CandidateStep {
        let at = CandidateStep::at(StatementKey { site: Site(site), context: 200 }, 0);
        CandidateStep { actor: Some(ActorKey(actor)), occurrence: Some(3), ..at }
    }

    fn seed(candidates: Vec<Candidate>) -> Seed {
        let undirected = Plan::undirected(0xdead_beef, Policy::POS, RunConfig::default());
        let plan = Plan { candidates, postponement_timeout: 10, ..undirected };
        Seed { subject: Subject::new(7, "bug", SubjectKind::Test), plan, check_ordering: false }
    }

    fn pair() -> Candidate {
        Candidate::pair(step(300_000, 1), step(400_000, 2))
    }

    #[test]
    fn format_1_keeps_its_meaning() {
        let word = "07qvxbeyqzbvv0x0zvag02g100101r572b4020r1g2thhj020cenc";
        assert_eq!(seed(vec![pair()]).to_string(), word);
        assert_eq!(word.parse(), Ok(seed(vec![pair()])));
    }

    #[test]
    fn every_part_of_a_plan_survives() {
        let general =
            Candidate { resolution: Resolution::Random, forbidden: true, ..pair().generalised() };
        let mut seed = seed(vec![general, pair(), Candidate::new(vec![step(1, 0), step(2, 9)])]);
        seed.check_ordering = true;
        seed.subject.kind = SubjectKind::Bin(vec!["--größe".into(), String::new()]);
        seed.plan.inputs = vec![crate::plan::Pinned::new("größe", u64::MAX)];
        seed.plan.policy = Policy::Sample { sampler: SamplerKind::Urw, lengths: vec![9, 4] };
        let choice = ChoiceId { actor: ActorKey(1), kind: ChoiceKind::Spurious, occurrence: 2 };
        seed.plan.answers = Some(vec![Answer { choice, option: 1 }]);
        seed.plan.config =
            RunConfig { cpus: 3, early_timeouts: true, max_delay: 7, ..RunConfig::default() };
        assert_eq!(format!(" {seed}\r\n").to_uppercase().parse(), Ok(seed));
    }

    #[test]
    fn an_empty_list_of_answers_is_not_the_lack_of_one() {
        let mut seed = seed(Vec::new());
        seed.plan.answers = Some(Vec::new());
        assert_eq!(seed.to_string().parse(), Ok(seed));
    }

    #[test]
    fn every_truncation_and_every_typo_is_refused() {
        let word = seed(vec![pair()]).to_string();
        for at in 0..word.len() {
            assert!(word[..at].parse::<Seed>().is_err());
            let typo = if &word[at..=at] == "x" { "y" } else { "x" };
            assert!([&word[..at], typo, &word[at + 1..]].concat().parse::<Seed>().is_err());
        }
        assert_eq!("12345".parse::<Seed>(), Err(SeedError::Number));
        assert_eq!("ab/c".parse::<Seed>(), Err(SeedError::Character('/')));
    }

    #[test]
    fn a_newer_format_is_named() {
        let word = BASE32.encode(&[&[2, 77][..], &checksum(&[2, 77])].concat());
        assert_eq!(word.parse::<Seed>(), Err(SeedError::Version(2)));
    }
}
