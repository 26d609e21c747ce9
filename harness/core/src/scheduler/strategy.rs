//! The list of strategies, which follows from the list of samplers.

/// Declares the module of each sampler, and the types that list them.
macro_rules! samplers {
    ($($module:ident::$sampler:ident: $summary:literal,)*) => {
        $(mod $module;)*

        /// How schedules are chosen.
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Strategy {
            /// Predicts, forces the most promising candidates, and mixes in undirected runs.
            #[default]
            Auto,
            /// RaceFuzzer: predicts, then forces one candidate in each run and resolves it by a coin.
            Directed,
            $(#[doc = $summary] $sampler,)*
            /// Every schedule and input, but for those that are equivalent to another.
            Exhaustive,
        }

        impl Strategy {
            /// Each strategy with the name by which users choose it.
            #[doc(hidden)]
            pub const NAMES: &[(&str, Self)] = &[
                ("auto", Self::Auto),
                ("directed", Self::Directed),
                $((stringify!($module), Self::$sampler),)*
                ("exhaustive", Self::Exhaustive),
            ];

            const EXPECTED: &str = concat!(
                "expected one of auto, directed, ", $(stringify!($module), ", ",)* "exhaustive"
            );

            /// The strategy called `name`, for the test attribute to evaluate at compile time.
            #[doc(hidden)]
            #[track_caller]
            pub const fn expect_named(name: &str) -> Self {
                Self::named(name).expect(Self::EXPECTED)
            }

            const fn named(name: &str) -> Option<Self> {
                let mut rest = Self::NAMES;
                while let [(known, strategy), later @ ..] = rest {
                    if known.eq_ignore_ascii_case(name) {
                        return Some(*strategy);
                    }
                    rest = later;
                }
                None
            }

            /// The sampler that makes every run of this strategy, if one does.
            #[doc(hidden)]
            pub fn sampler(self) -> Option<SamplerKind> {
                match self {
                    $(Self::$sampler => Some(SamplerKind::$sampler),)*
                    _ => None,
                }
            }
        }

        impl std::str::FromStr for Strategy {
            type Err = String;

            fn from_str(name: &str) -> Result<Self, String> {
                Self::named(name)
                    .ok_or_else(|| format!("unknown strategy `{name}`, {}", Self::EXPECTED))
            }
        }

        /// The implementations of [`Sampler`].
        #[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
        pub enum SamplerKind {
            $(#[doc = $summary] $sampler,)*
        }

        impl SamplerKind {
            /// Its [`Sampler::LENGTHS`].
            pub fn lengths(self) -> usize {
                match self {
                    $(Self::$sampler => $module::$sampler::LENGTHS,)*
                }
            }

            /// Calls its [`Sampler::new`].
            pub(crate) fn start(self, rng: Rng, lengths: &[u32]) -> Box<dyn Scheduler> {
                match self {
                    $(Self::$sampler => Box::new($module::$sampler::new(rng, lengths)),)*
                }
            }
        }
    };
}

pub(super) use samplers;
