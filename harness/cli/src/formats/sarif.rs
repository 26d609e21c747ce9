//! SARIF 2.1.0: a result for each finding and warning, with its story as a code flow.
//!
//! GitHub's code scanning asks for more than the standard does, and refuses a whole file over one
//! result: each needs a location, each location a file, and each rule its three texts.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use racefuzz_report::text::{self, Severity};
use racefuzz_report::{Counterexample, Finding, Kind, Location, Scoped, Status, TestReport};
use serde_json::{Value, json};

use super::{Replay, all_findings, headline};

/// GitHub keeps this many locations of a result, and refuses ten times as many.
const MAX_LOCATIONS: usize = 100;

/// The same for the steps of a result's code flow.
const MAX_STEPS: usize = 1000;

const HELP: &str = "This happened in a run of the test, and again when that run was replayed. The \
    message has the command that replays it; add `--timeline` to see every step.";

pub fn of(Scoped { report, scope }: &Scoped, replay: Replay<'_>) -> Value {
    let all = || report.tests.iter().flat_map(|test| all_findings(test).map(move |it| (test, it)));
    let kinds: BTreeSet<_> = all().map(|(_, (finding, _))| finding.kind).collect();
    let root = Path::new(&scope.workspace_folder);
    let results =
        all().map(|(test, (finding, severity))| result(test, finding, severity, replay, root));

    let is_open = |test: &&TestReport| matches!(test.status, Status::Error | Status::Inconclusive);
    let notice = |level, text: &str| json!({ "level": level, "message": message(text) });
    let open = report.tests.iter().filter(is_open).map(|test| {
        notice("error", &format!("{}: {}", test.name, test.reason.as_deref().unwrap_or_default()))
    });
    let is_done =
        !report.interrupted && scope.missing_shards.is_empty() && open.clone().count() == 0;
    let notices = open.chain(report.warnings.iter().map(|warning| notice("warning", warning)));
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": {
                "name": "racefuzz",
                "version": env!("CARGO_PKG_VERSION"),
                "rules": kinds.into_iter().map(rule).collect::<Vec<_>>(),
            } },
            "invocations": [{
                "executionSuccessful": is_done,
                "toolExecutionNotifications": notices.collect::<Vec<_>>(),
            }],
            "columnKind": "unicodeCodePoints",
            "results": results.collect::<Vec<_>>(),
        }],
    })
}

fn rule(kind: Kind) -> Value {
    json!({
        "id": kind,
        "shortDescription": message(meaning(kind)),
        "fullDescription": message(&format!("{}.", meaning(kind))),
        "help": message(HELP),
    })
}

/// `root` is the workspace's folder within its repository.
fn result(
    test: &TestReport,
    finding: &Finding,
    severity: Severity,
    replay: Replay<'_>,
    root: &Path,
) -> Value {
    let parties = finding.sites.iter().chain(&finding.likely_cause).filter_map(|party| {
        let at = shown(&party.location, party.caller.as_ref())?;
        Some(location(at, &format!("{} {}", party.thread, party.label), root))
    });
    let mut parties = parties.take(MAX_LOCATIONS).enumerate().map(|(id, mut place)| {
        place["id"] = id.into();
        place
    });
    let primary = parties.next().unwrap_or_else(|| {
        let manifest = Location { file: "Cargo.toml".into(), ..Location::default() };
        location(test.location.as_ref().unwrap_or(&manifest), &test.name, root)
    });
    let command = replay(&finding.seed);
    let text = format!("{}\nFound in `{}`. Replay: {command}", headline(finding), test.name);
    let mut result = json!({
        "ruleId": finding.kind,
        "level": if severity == Severity::Error { "error" } else { "warning" },
        "message": message(&text),
        "locations": [primary],
        "relatedLocations": parties.collect::<Vec<_>>(),
        "properties": { "test": test.name, "target": test.target, "seed": finding.seed },
    });
    if let Some(flow) = finding.story.as_ref().and_then(|story| code_flow(story, root)) {
        result["codeFlows"] = json!([flow]);
    }
    result
}

/// None for a story without steps, since a flow must have some. A long one loses its beginning.
fn code_flow(story: &Counterexample, root: &Path) -> Option<Value> {
    let mut threads = BTreeMap::<_, Vec<_>>::new();
    let beats = story.turns.iter().flat_map(|turn| {
        let steps = turn.steps.iter();
        steps.filter_map(|it| Some((&turn.thread, it, shown(&it.location, it.caller.as_ref())?)))
    });
    let excess = beats.clone().count().saturating_sub(MAX_STEPS);
    for (order, (thread, beat, at)) in beats.skip(excess).enumerate() {
        threads.entry(thread).or_default().push(json!({
            "executionOrder": order,
            "importance": if beat.decisive { "essential" } else { "important" },
            "location": location(at, &format!("{thread} {}", beat.label), root),
        }));
    }
    let flows = threads.iter().map(|(thread, steps)| json!({ "id": thread, "locations": steps }));
    (!threads.is_empty()).then(|| json!({ "threadFlows": flows.collect::<Vec<_>>() }))
}

/// Whether a result for `finding` can be put at one of its own sites.
pub fn has_place(finding: &Finding) -> bool {
    finding.sites.iter().any(|party| shown(&party.location, party.caller.as_ref()).is_some())
}

/// Viewers can show only the workspace's files, so a caller there comes first.
fn shown<'a>(location: &'a Location, caller: Option<&'a Location>) -> Option<&'a Location> {
    caller.into_iter().chain([location]).find(|at| !at.file.is_empty())
}

fn location(at: &Location, what: &str, root: &Path) -> Value {
    let (line, column) = (at.line.max(1), at.column.max(1));
    json!({
        "physicalLocation": {
            "artifactLocation": { "uri": uri(&root.join(&at.file).to_string_lossy()) },
            "region": { "startLine": line, "startColumn": column, "endLine": line },
        },
        "message": message(what),
    })
}

/// In a SARIF message, brackets would make a link and braces a placeholder.
fn message(plain: &str) -> Value {
    let escaped =
        text::printable(plain).replace('\\', "\\\\").replace('[', "\\[").replace(']', "\\]");
    json!({ "text": escaped.replace('{', "{{").replace('}', "}}") })
}

fn uri(file: &str) -> String {
    let encode = |byte: u8| match byte.is_ascii_alphanumeric() || b"/-._~".contains(&byte) {
        true => char::from(byte).to_string(),
        false => format!("%{byte:02X}"),
    };
    let scheme = if file.starts_with('/') { "file://" } else { "" };
    scheme.to_owned() + &file.bytes().map(encode).collect::<String>()
}

fn meaning(kind: Kind) -> &'static str {
    match kind {
        Kind::DataRace => {
            "Two unordered accesses to the same memory: one writes, and one is not atomic"
        }
        Kind::Deadlock => "Threads wait for ever",
        Kind::Livelock => "Threads run, but the program's state repeats",
        Kind::Panic => "The test fails under some schedule",
        Kind::UseAfterFree => "Memory is used after its free",
        Kind::DoubleFree => "Memory is freed twice",
        Kind::Crash => "The program gets a fatal signal",
        Kind::AtomicityViolation => "Another thread gets inside a region that is declared atomic",
        Kind::Unreached => "A condition that should sometimes hold was true in no run",
        _ => "A concurrency bug",
    }
}
