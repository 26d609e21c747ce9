//! Whether findings call their memory and their locks what the source calls them.

use anyhow::{Result, ensure};
use clap::Args;

use super::{Collection, Filter};
use crate::command::{Campaign, Racefuzz};
use crate::fixture::Fixture;
use crate::goals::Goals;
use crate::markdown::{Table, grouped};
use crate::report::{Finding, Site};

/// The least percentage of findings in which every object must have its name.
const GOAL: u64 = 90;

/// The accesses that have no memory or lock for an object, or that need not have one.
const WITHOUT_OBJECT: [&str; 10] =
    ["await", "call", "check", "crash", "exit", "join", "panic", "spin", "wait", "wake"];

#[derive(Args)]
pub struct Options {
    #[command(flatten)]
    collection: Collection,
    #[command(flatten)]
    filter: Filter,
}

/// Counts of findings.
#[derive(Default)]
struct Tally {
    all: u64,
    /// Those whose sites all have names.
    by_sites: u64,
    /// Those that also have no letter in their counterexample.
    throughout: u64,
}

impl Tally {
    fn add(&mut self, finding: &Finding) {
        self.all += 1;
        self.by_sites += u64::from(has_named_sites(finding));
        self.throughout += u64::from(is_named_throughout(finding));
    }

    fn cells(&self) -> [String; 3] {
        [self.all, self.by_sites, self.throughout].map(grouped)
    }
}

pub fn run(racefuzz: &Racefuzz, options: &Options) -> Result<Goals> {
    let Options { collection: Collection { seed, runs }, ref filter } = *options;
    let mut table = Table::new("Crate", ["Findings", "Every site named", "Every step too"]);
    let mut total = Tally::default();
    for fixture in Fixture::with_bugs()?.iter().filter(|fixture| filter.admits(&fixture.name)) {
        eprintln!("fuzzing {}", fixture.name);
        let names = racefuzz.list(fixture)?;
        let buggy: Vec<_> =
            names.iter().map(String::as_str).filter(|test| fixture.has_bug(test)).collect();
        let mut tally = Tally::default();
        for test in racefuzz.test(fixture, &buggy, Campaign::new(seed, runs)).run()? {
            for finding in &test.findings {
                tally.add(finding);
                total.add(finding);
                if !is_named_throughout(finding) {
                    eprintln!("a name is missing in {}", fixture.label(&test.name));
                }
            }
        }
        table.row(format!("`{}`", fixture.name), tally.cells());
    }
    ensure!(total.all > 0, "no crate with a finding matches the filter");
    table.row("All", total.cells());
    println!("The findings of at most {} runs with seed {seed}:\n\n{table}", grouped(runs));

    let mut goals = Goals::default();
    let Tally { all, throughout, .. } = total;
    let wanted = format!("In {GOAL}% of the findings every object has its source name");
    goals.check(wanted, format!("{throughout} of {all}"), throughout * 100 >= all * GOAL);
    Ok(goals)
}

fn has_named_sites(finding: &Finding) -> bool {
    let is_named = |site: &Site| site.object.is_some() || WITHOUT_OBJECT.contains(&&*site.access);
    finding.sites.iter().chain(&finding.likely_cause).all(is_named)
}

fn is_named_throughout(finding: &Finding) -> bool {
    let turns = finding.story.iter().flat_map(|story| &story.turns);
    has_named_sites(finding) && !turns.flat_map(|turn| &turn.steps).any(|it| has_letter(&it.label))
}

/// Whether `label` calls an object by a letter, such as `A` or `B2`. Names are in backticks or quotes.
fn has_letter(label: &str) -> bool {
    let own_words = label.split(['`', '"']).step_by(2);
    let mut words = own_words.flat_map(|text| text.split(|it: char| !it.is_alphanumeric()));
    words.any(|word| {
        let number = word.strip_prefix(|first: char| first.is_ascii_uppercase());
        number.is_some_and(|number| number.bytes().all(|it| it.is_ascii_digit()))
    })
}
