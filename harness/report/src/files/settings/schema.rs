//! The keys of `racefuzz.yaml`.

use std::str::FromStr;
use std::time::Duration;

use racefuzz_analysis::predict::Predictor;
use racefuzz_core::scheduler::Strategy;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde::de::value::{self, StrDeserializer};
use wildmatch::WildMatch;

use super::suppression::Place;
use super::{Overrides, Settings, Suppression, TestEntry};
use crate::Kind;
use crate::files::value::{Count, Switch, expected};
use crate::files::yaml::{self, FromKeys, Mapping, Scalar, given};

/// Declares a mapping with keys of its own beside those of [`Overrides`]. `#[serde(flatten)]`
/// would let unknown keys through, and lose the positions of errors.
macro_rules! with_overrides {
    (pub struct $name:ident { $($own:tt)* }) => {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields, rename_all = "kebab-case")]
        pub struct $name {
            $($own)*
            runs: Option<Scalar<Count>>,
            time: Option<Scalar<Time>>,
            strategy: Option<Scalar<Strategy>>,
            predictor: Option<Scalar<Predictor>>,
            cpus: Option<Scalar<Count<1024>>>,
            early_timeouts: Option<Scalar<Switch>>,
            max_steps: Option<Scalar<Count>>,
            keep_going: Option<Scalar<Switch>>,
        }

        impl $name {
            fn overrides(&self) -> Overrides {
                Overrides {
                    runs: self.runs.map(|Scalar(Count(runs))| runs),
                    time: self.time.map(|Scalar(Time(time))| time),
                    strategy: self.strategy.map(|Scalar(strategy)| strategy),
                    predictor: self.predictor.map(|Scalar(predictor)| predictor),
                    cpus: self.cpus.map(|Scalar(Count(cpus))| cpus as u16),
                    early_timeouts: self.early_timeouts.map(|Scalar(Switch(on))| on),
                    max_steps: self.max_steps.map(|Scalar(Count(steps))| steps),
                    keep_going: self.keep_going.map(|Scalar(Switch(on))| on),
                    skip: None,
                }
            }
        }
    };
}

with_overrides! {
    pub struct FileKeys {
        #[serde(rename = "version")]
        _version: Option<IgnoredAny>,
        tests: Option<Vec<Mapping<TestEntry>>>,
        suppressions: Option<Vec<Mapping<Suppression>>>,
    }
}

impl FromKeys for Settings {
    const EXPECTED: &str = "settings such as `runs: 2000`";
    type Keys = FileKeys;

    fn from_keys(keys: FileKeys) -> Result<Self, String> {
        Ok(Self {
            defaults: keys.overrides(),
            tests: yaml::items(keys.tests.unwrap_or_default()),
            suppressions: yaml::items(keys.suppressions.unwrap_or_default()),
        })
    }
}

with_overrides! {
    pub struct TestKeys {
        #[serde(default, deserialize_with = "given")]
        r#match: Option<TestPattern>,
        #[serde(default, deserialize_with = "given")]
        skip: Option<Reason>,
    }
}

impl FromKeys for TestEntry {
    const EXPECTED: &str = "an entry such as `match: pool::*`";
    type Keys = TestKeys;

    fn from_keys(keys: TestKeys) -> Result<Self, String> {
        let overrides = keys.overrides();
        Ok(Self {
            pattern: keys.r#match.ok_or("an entry needs `match`, the name of its tests")?.0,
            overrides: Overrides { skip: keys.skip.map(|Reason(reason)| reason), ..overrides },
        })
    }
}

/// A condition with no value is an error here: ignoring it would hide more than was meant.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SuppressionKeys {
    #[serde(default, deserialize_with = "given")]
    reason: Option<Reason>,
    #[serde(default, deserialize_with = "given")]
    kind: Option<KindName>,
    #[serde(default, deserialize_with = "given")]
    at: Option<Place>,
    #[serde(default, deserialize_with = "given")]
    test: Option<TestPattern>,
}

impl FromKeys for Suppression {
    const EXPECTED: &str = "a suppression with a `reason`, and `kind`, `at` or `test`";
    type Keys = SuppressionKeys;

    fn from_keys(keys: SuppressionKeys) -> Result<Self, String> {
        let Reason(reason) = keys.reason.ok_or("a suppression needs a `reason`")?;
        if keys.kind.is_none() && keys.at.is_none() && keys.test.is_none() {
            return Err("this would suppress every finding: add `kind`, `at` or `test`".into());
        }
        Ok(Self {
            reason,
            kind: keys.kind.map(|KindName(kind)| kind),
            at: keys.at,
            test: keys.test.map(|TestPattern(pattern)| pattern),
        })
    }
}

/// A duration above zero.
#[derive(Clone, Copy)]
struct Time(Duration);

impl FromStr for Time {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match humantime::parse_duration(text) {
            Ok(time) if time.is_zero() => Err(expected("a time above zero", text)),
            Ok(time) => Ok(Self(time)),
            Err(_) => Err(expected("a time with its unit, such as `500ms`, `10s` or `2m`", text)),
        }
    }
}

/// Words that say why. `skip: false` must not skip a test for the reason "false".
struct Reason(String);

impl FromStr for Reason {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.trim() {
            reason if matches!(reason, "" | "~" | "null") || reason.parse::<Switch>().is_ok() => {
                Err(expected("a reason in words", text))
            }
            reason => Ok(Self(reason.to_owned())),
        }
    }
}

struct TestPattern(WildMatch);

impl FromStr for TestPattern {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.trim() {
            "" => Err(expected("a test's name, perhaps with `*` in it", text)),
            pattern => Ok(Self(WildMatch::new(pattern))),
        }
    }
}

/// A [`Kind`] as reports spell it, or with other capitals and separators.
struct KindName(Kind);

impl FromStr for KindName {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let name = text.trim().to_lowercase().replace([' ', '_'], "-");
        Kind::deserialize(StrDeserializer::<value::Error>::new(&name))
            .map(Self)
            .map_err(|error| error.to_string().replacen("variant", "kind", 1))
    }
}
