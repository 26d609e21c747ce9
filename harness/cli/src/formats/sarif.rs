//! SARIF 2.1.0: a result for each finding and warning, with its story as a code flow.

use std::collections::{BTreeMap, BTreeSet};

use racefuzz::report::text::{self, Severity};
use racefuzz::report::{Finding, Kind, Location, Scoped, Status, Story, TestReport};
use serde_json::{Value, json};

use super::{Replay, all_findings, headline};

pub fn of(Scoped { report, scope }: &Scoped, replay: Replay<'_>) -> Value {
    let all = || report.tests.iter().flat_map(|test| all_findings(test).map(move |it| (test, it)));
    let kinds: BTreeSet<_> = all().map(|(_, (finding, _))| finding.kind).collect();
    let rule = |&kind: &Kind| json!({ "id": kind, "shortDescription": message(meaning(kind)) });
    let results = all().map(|(test, (finding, severity))| result(test, finding, severity, replay));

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
                "rules": kinds.iter().map(rule).collect::<Vec<_>>(),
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

fn result(test: &TestReport, finding: &Finding, severity: Severity, replay: Replay<'_>) -> Value {
    let mut parties =
        finding.sites.iter().chain(&finding.likely_cause).enumerate().map(|(id, party)| {
            // Viewers can show only the workspace's files.
            let at = party.caller.as_ref().unwrap_or(&party.location);
            let mut place = location(at, &format!("{} {}", party.thread, party.label));
            place["id"] = id.into();
            place
        });
    let command = replay(&finding.seed);
    let text = format!("{}\nFound in `{}`. Replay: {command}", headline(finding), test.name);
    let mut result = json!({
        "ruleId": finding.kind,
        "level": if severity == Severity::Error { "error" } else { "warning" },
        "message": message(&text),
        "locations": Vec::from_iter(parties.next()),
        "relatedLocations": parties.collect::<Vec<_>>(),
        "properties": { "test": test.name, "target": test.target, "seed": finding.seed },
    });
    if let Some(flow) = finding.story.as_ref().and_then(code_flow) {
        result["codeFlows"] = json!([flow]);
    }
    result
}

/// None for a story without steps, since a flow must have some.
fn code_flow(story: &Story) -> Option<Value> {
    let mut threads = BTreeMap::<_, Vec<_>>::new();
    let beats =
        story.turns.iter().flat_map(|turn| turn.steps.iter().map(move |it| (&turn.thread, it)));
    for (order, (thread, beat)) in beats.enumerate() {
        let at = beat.caller.as_ref().unwrap_or(&beat.location);
        threads.entry(thread).or_default().push(json!({
            "executionOrder": order,
            "importance": if beat.decisive { "essential" } else { "important" },
            "location": location(at, &format!("{thread} {}", beat.label)),
        }));
    }
    let flows = threads.iter().map(|(thread, steps)| json!({ "id": thread, "locations": steps }));
    (!threads.is_empty()).then(|| json!({ "threadFlows": flows.collect::<Vec<_>>() }))
}

fn location(at: &Location, what: &str) -> Value {
    let mut physical = json!({ "artifactLocation": { "uri": uri(&at.file) } });
    if at.line > 0 {
        physical["region"] = json!({ "startLine": at.line, "startColumn": at.column.max(1) });
    }
    json!({ "physicalLocation": physical, "message": message(what) })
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
