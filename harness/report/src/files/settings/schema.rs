//! The keys of `racefuzz.yaml`.

use std::time::Duration;

use racefuzz_analysis::analyses::Predictor;
use racefuzz_core::scheduler::Strategy;
use serde::{Deserialize, Deserializer};
use wildmatch::WildMatch;

use super::suppression::{Place, Suppression};
use super::{Overrides, Settings, TestEntry};
use crate::files::error::{Error, expected};
use crate::files::value::{Count, Delay, KindName, MemoryModelName, Switch, TaskOrderName};
use crate::files::yaml::{self, Mapping, Version, mapping, scalar};

impl Settings {
    /// Reads the file. An empty one sets nothing.
    pub fn read(bytes: &[u8]) -> Result<Self, Error> {
        let keys: FileKeys = yaml::read(bytes, Mapping::new("settings such as `runs: 2000`", Ok))?;
        Ok(Self {
            defaults: keys.overrides(),
            tests: keys.tests.unwrap_or_default(),
            suppressions: keys.suppressions.unwrap_or_default(),
        })
    }
}

/// Declares a mapping with keys of its own beside those of [`Overrides`]. `#[serde(flatten)]`
/// would let unknown keys through, and lose the positions of errors.
macro_rules! with_overrides {
    (struct $name:ident { $($own:tt)* }) => {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields, rename_all = "kebab-case")]
        struct $name {
            $($own)*
            runs: Option<Count>,
            time: Option<Time>,
            strategy: Option<StrategyName>,
            predictor: Option<PredictorName>,
            cpus: Option<Count<1024>>,
            early_timeouts: Option<Switch>,
            task_order: Option<TaskOrderName>,
            max_delay: Option<Delay>,
            memory_model: Option<MemoryModelName>,
            no_spurious: Option<Switch>,
            max_steps: Option<Count>,
            keep_going: Option<Switch>,
        }

        impl $name {
            fn overrides(&self) -> Overrides {
                Overrides {
                    runs: self.runs.map(|Count(runs)| runs),
                    time: self.time.map(|Time(time)| time),
                    strategy: self.strategy.map(|StrategyName(strategy)| strategy),
                    predictor: self.predictor.map(|PredictorName(predictor)| predictor),
                    cpus: self.cpus.map(|Count(cpus)| cpus as u16),
                    early_timeouts: self.early_timeouts.map(|Switch(on)| on),
                    task_order: self.task_order.map(|TaskOrderName(order)| order),
                    max_delay: self.max_delay.map(|Delay(delay)| delay),
                    memory_model: self.memory_model.map(|MemoryModelName(model)| model),
                    no_spurious: self.no_spurious.map(|Switch(on)| on),
                    max_steps: self.max_steps.map(|Count(steps)| steps),
                    keep_going: self.keep_going.map(|Switch(on)| on),
                    skip: None,
                }
            }
        }
    };
}

with_overrides! {
    struct FileKeys {
        #[serde(rename = "version")]
        _version: Option<Version>,
        tests: Option<Vec<TestEntry>>,
        suppressions: Option<Vec<Suppression>>,
    }
}

with_overrides! {
    struct TestKeys {
        #[serde(default, deserialize_with = "given")]
        r#match: Option<TestPattern>,
        #[serde(default, deserialize_with = "given")]
        skip: Option<Reason>,
    }
}

mapping!(TestEntry, Mapping::new("an entry such as `match: pool::*`", TestKeys::check));

impl TestKeys {
    fn check(self) -> Result<TestEntry, String> {
        let overrides = self.overrides();
        Ok(TestEntry {
            pattern: self.r#match.ok_or("an entry needs `match`, the name of its tests")?.0,
            overrides: Overrides { skip: self.skip.map(|Reason(reason)| reason), ..overrides },
        })
    }
}

/// A condition with no value is an error here: ignoring it would hide more than was meant.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SuppressionKeys {
    #[serde(default, deserialize_with = "given")]
    reason: Option<Reason>,
    #[serde(default, deserialize_with = "given")]
    kind: Option<KindName>,
    #[serde(default, deserialize_with = "given")]
    at: Option<Place>,
    #[serde(default, deserialize_with = "given")]
    test: Option<TestPattern>,
}

mapping!(
    Suppression,
    Mapping::new("a `reason`, and `kind`, `at` or `test`", SuppressionKeys::check)
);

impl SuppressionKeys {
    fn check(self) -> Result<Suppression, String> {
        let Reason(reason) = self.reason.ok_or("a suppression needs a `reason`")?;
        if self.kind.is_none() && self.at.is_none() && self.test.is_none() {
            return Err("this would suppress every finding: add `kind`, `at` or `test`".into());
        }
        let (kind, test) = (self.kind.map(|name| name.0), self.test.map(|pattern| pattern.0));
        Ok(Suppression { reason, kind, at: self.at, test })
    }
}

/// For `deserialize_with`: a key that may be left out, but not left without a value.
fn given<'de, D: Deserializer<'de>, T: Deserialize<'de>>(input: D) -> Result<Option<T>, D::Error> {
    T::deserialize(input).map(Some)
}

#[derive(Clone, Copy)]
struct StrategyName(Strategy);

scalar!(StrategyName, |text| text.parse().map(Self).map_err(|error| error.to_string()));

#[derive(Clone, Copy)]
struct PredictorName(Predictor);

scalar!(PredictorName, |text| text.parse().map(Self).map_err(|error| error.to_string()));

/// A duration above zero.
#[derive(Clone, Copy)]
struct Time(Duration);

scalar!(Time, |text| match humantime::parse_duration(text) {
    Ok(time) if time.is_zero() => Err(expected("a time above zero", text)),
    Ok(time) => Ok(Self(time)),
    Err(_) => Err(expected("a time with its unit, such as `500ms`, `10s` or `2m`", text)),
});

/// Words that say why. `skip: false` must not skip a test for the reason "false".
struct Reason(String);

scalar!(Reason, |text| match text.trim() {
    reason if matches!(reason, "" | "~" | "null") || Switch::parse(reason).is_ok() => {
        Err(expected("a reason in words", text))
    }
    reason => Ok(Self(reason.to_owned())),
});

struct TestPattern(WildMatch);

scalar!(TestPattern, |text| match text.trim() {
    "" => Err(expected("a test's name, perhaps with `*` in it", text)),
    pattern => Ok(Self(WildMatch::new(pattern))),
});
