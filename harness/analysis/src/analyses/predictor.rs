//! The list of analyses, from the cheapest on. Users choose from it for a search and for `predict`.

use std::str::FromStr;

/// What predicts data races from a run's trace.
///
/// Conflicts between atomics or critical sections, lock cycles and atomicity patterns are predicted
/// whichever is chosen. A race or deadlock that comes with a witness is forced in the next run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Predictor {
    /// `Hybrid`, and `SeqCheck` as well on early, short traces in which a lock may hide a race.
    #[default]
    Auto,
    /// Locksets, and the order of spawns, joins and notifications.
    Hybrid,
    /// Happens-before.
    Hb,
    /// Schedulable happens-before.
    Shb,
    /// Weak causal precedence.
    Wcp,
    /// Does-not-commute, with witnesses.
    Dc,
    /// Strong dependent precedence.
    Sdp,
    /// Weak dependent precedence, with witnesses.
    Wdp,
    /// A search for witnesses of races and deadlocks.
    SeqCheck,
}

impl Predictor {
    /// Each with its name, in the order of the variants.
    #[doc(hidden)]
    pub const NAMES: [(&str, Predictor); 9] = [
        ("auto", Self::Auto),
        ("hybrid", Self::Hybrid),
        ("hb", Self::Hb),
        ("shb", Self::Shb),
        ("wcp", Self::Wcp),
        ("dc", Self::Dc),
        ("sdp", Self::Sdp),
        ("wdp", Self::Wdp),
        ("seqcheck", Self::SeqCheck),
    ];

    /// Those that name one analysis, which is all but `Auto`.
    #[doc(hidden)]
    pub fn analyses() -> impl Iterator<Item = Self> {
        Self::NAMES.into_iter().map(|(_, predictor)| predictor).filter(|&it| it != Self::Auto)
    }

    /// The name by which users choose it.
    #[doc(hidden)]
    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize].0
    }
}

impl FromStr for Predictor {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let found = Self::NAMES.iter().find(|(known, _)| known.eq_ignore_ascii_case(name));
        found.map(|&(_, predictor)| predictor).ok_or_else(|| {
            let names = Self::NAMES.map(|(name, _)| name).join(", ");
            format!("unknown predictor `{name}`, expected one of {names}")
        })
    }
}
