//! SARIF has what GitHub's code scanning requires, and stays within its limits.

use racefuzz_report::Scoped;
use serde_json::Value;

use crate::support::{Exit, Project};

/// The results in the file, which must be fit for upload.
fn results(project: &Project, file: &str) -> Vec<Value> {
    let log: Value = serde_json::from_str(&project.read(file)).unwrap();
    let list = |value: &Value| value.as_array().cloned().unwrap_or_default();
    let has_text = |value: &Value| value.as_str().is_some_and(|text| !text.is_empty());
    let results = list(&log["runs"][0]["results"]);
    for result in &results {
        assert!(has_text(&result["message"]["text"]), "{result}");
        assert_eq!(list(&result["locations"]).len(), 1, "{result}");
        let related = list(&result["relatedLocations"]);
        let threads = list(&result["codeFlows"][0]["threadFlows"]);
        let steps: Vec<_> = threads.iter().flat_map(|thread| list(&thread["locations"])).collect();
        assert!(related.len() < 100 && steps.len() <= 1000);
        let steps = steps.iter().map(|step| &step["location"]);
        for location in steps.chain(&related).chain([&result["locations"][0]]) {
            let at = &location["physicalLocation"];
            assert!(has_text(&at["artifactLocation"]["uri"]), "{location}");
            assert!(at["region"]["startLine"].as_u64() >= Some(1), "{location}");
        }

        let rules = list(&log["runs"][0]["tool"]["driver"]["rules"]);
        let rule = rules.iter().find(|rule| rule["id"] == result["ruleId"]).unwrap();
        for part in ["shortDescription", "fullDescription", "help"] {
            assert!(has_text(&rule[part]["text"]), "no `{part}` in {rule}");
        }
    }
    results
}

fn place(result: &Value) -> String {
    let at = &result["locations"][0]["physicalLocation"];
    format!("{}:{}", at["artifactLocation"]["uri"].as_str().unwrap(), at["region"]["startLine"])
}

#[test]
fn a_finding_without_a_place_is_put_at_its_test_in_the_repository() {
    let source = "
        mod inner {
            #[test]
            fn returns_an_error() -> Result<(), u8> {
                std::thread::spawn(|| Err(1)).join().unwrap()
            }
        }
    ";
    let project = Project::empty();
    project.write(".git/HEAD", "");
    project.write("rust/src/lib.rs", source);
    for file in ["Cargo.toml", "Cargo.lock"] {
        project.write(format!("rust/{file}"), Project::specimens().read(file));
    }
    let flags = "--runs 5 --manifest-path rust/Cargo.toml --sarif first.sarif";
    project.write("in.json", project.fuzz(flags).json.unwrap());
    project.racefuzz("merge in.json --sarif merged.sarif").run().report(Exit::Found);
    for file in ["first.sarif", "merged.sarif"] {
        let places: Vec<_> = results(&project, file).iter().map(place).collect();
        assert_eq!(places, [project.locate("rust/src/lib.rs", "fn returns_an_error")]);
    }
}

#[test]
fn huge_findings_and_unknown_places_are_still_fit_for_upload() {
    let found = Project::specimens().fuzz("races::unguarded --runs 200").scoped(Exit::Found);
    let Scoped { mut report, .. } = found.clone();
    let findings = &mut report.tests[0].findings;
    *findings = vec![findings[0].clone(); 3];
    let [huge, lineless, nowhere] = &mut findings[..] else { unreachable!() };
    huge.sites = vec![huge.sites[0].clone(); 2000];
    let segments = &mut huge.counterexample.as_mut().unwrap().segments;
    *segments = segments.iter().cycle().take(20_000).cloned().collect();
    lineless.sites.iter_mut().for_each(|participant| participant.location.line = 0);
    nowhere.sites.iter_mut().for_each(|participant| participant.location.file.clear());
    let steps = nowhere
        .counterexample
        .iter_mut()
        .flat_map(|it| &mut it.segments)
        .flat_map(|it| &mut it.steps);
    steps.for_each(|step| step.location.file.clear());

    let project = Project::empty();
    project.write("in.json", serde_json::to_string(&Scoped { report, ..found }).unwrap());
    project.racefuzz("merge in.json --sarif out.sarif").run().report(Exit::Found);
    let results = results(&project, "out.sarif");
    assert!(place(&results[1]).ends_with("src/races.rs:1"), "{}", results[1]);
    assert!(place(&results[2]).ends_with("Cargo.toml:1"), "{}", results[2]);
}
