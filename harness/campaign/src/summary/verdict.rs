//! The verdict of `verify`.

use racefuzz_report::verification::{Exploration, Verdict};
use racefuzz_report::{Kind, Status, TestReport};

/// Gives `report` its verdict. Only a search that has left nothing out verifies. The program
/// `is_native` if it is instrumented, and not seen through the shims.
pub fn judge(report: &mut TestReport, is_native: bool) {
    let exploration = report.exploration.as_ref();
    let obstacle = match exploration {
        _ if report.cut_short > 0 => {
            let gap = exploration.and_then(|it| it.gap.clone());
            Some(gap.unwrap_or_else(|| "a run was cut short".into()))
        }
        Some(Exploration { gap: Some(gap), .. }) => Some(gap.clone()),
        _ if let Some(term) = report.unsearched.first() => Some(format!("the search {term}")),
        // More likely than not, the test starts its threads through `std`.
        Some(_) if report.status == Status::Skipped && !is_native => {
            Some("it has no input, and starts no thread through `racefuzz::thread`".into())
        }
        Some(Exploration { complete: true, .. }) => None,
        _ => Some("the budget ran out".into()),
    };
    let was_barred = report.status == Status::Skipped && exploration.is_none();
    report.verdict = Some(match (report.findings.first().map(|it| it.kind), obstacle) {
        (Some(Kind::Deadlock | Kind::Livelock | Kind::Hang), _) => Verdict::Deadlock,
        (Some(_), _) => Verdict::Insufficient,
        _ if report.status == Status::Error => Verdict::Inconclusive,
        (None, None) => {
            (report.status, report.reason) = (Status::Clean, None);
            Verdict::Verified
        }
        (None, obstacle) => {
            if !was_barred && report.status != Status::Inconclusive {
                report.reason = obstacle;
            }
            report.status = Status::Inconclusive;
            Verdict::Inconclusive
        }
    });
}
