//! The part of the JSON report that is measured, read as any outside tool would read it.

use std::fs;
use std::path::Path;

use anyhow::Result;
use serde::Deserialize;
use serde::de::IgnoredAny;

#[derive(Deserialize)]
pub struct Report {
    pub interrupted: bool,
    pub tests: Vec<Test>,
}

impl Report {
    pub fn read(path: &Path) -> Result<Self> {
        Ok(serde_json::from_slice(&fs::read(path)?)?)
    }
}

#[derive(Deserialize)]
pub struct Test {
    pub name: String,
    pub target: String,
    pub status: String,
    pub reason: Option<String>,
    /// Only `verify` gives one.
    pub verdict: Option<String>,
    pub exploration: Option<Exploration>,
    #[serde(default)]
    pub exhausted: bool,
    pub runs: u64,
    pub cut_short: u64,
    pub steps: u64,
    pub seconds: f64,
    /// The most async tasks in one run.
    #[serde(default)]
    pub tasks: u64,
    pub scenarios: Option<u64>,
    #[serde(default)]
    pub operations: Vec<String>,
    /// The executor whose tasks have kept their own order.
    pub unsteered: Option<String>,
    pub warnings: Vec<Finding>,
    pub findings: Vec<Finding>,
}

impl Test {
    /// Whether it found nothing in `runs` runs, or in fewer that left nothing to try.
    pub fn is_clean_after(&self, runs: u64) -> bool {
        self.status == "clean" && (self.runs == runs || self.exhausted)
    }

    /// The run of its first finding, or infinity.
    pub fn runs_to_finding(&self) -> f64 {
        self.findings.iter().map(|finding| finding.first_run as f64).fold(f64::INFINITY, f64::min)
    }

    /// Its status, with the reason if there is one.
    pub fn outcome(&self) -> String {
        match &self.reason {
            Some(reason) => format!("{}: {reason}", self.status),
            None => self.status.clone(),
        }
    }
}

#[derive(Deserialize)]
pub struct Finding {
    pub kind: String,
    pub seed: String,
    pub first_run: u64,
    pub schedule: String,
    pub scenario: Option<Scenario>,
    pub sites: Vec<Site>,
    pub likely_cause: Vec<Site>,
    pub story: Option<Story>,
}

#[derive(Deserialize)]
pub struct Site {
    pub access: String,
    pub object: Option<String>,
}

#[derive(Deserialize)]
pub struct Story {
    pub turns: Vec<Turn>,
}

#[derive(Deserialize)]
pub struct Turn {
    pub steps: Vec<Step>,
}

#[derive(Deserialize)]
pub struct Step {
    pub label: String,
}

#[derive(Deserialize)]
pub struct Exploration {
    pub complete: bool,
    pub preemptions: Option<u32>,
}

#[derive(Deserialize)]
pub struct Scenario {
    pub calls: Vec<IgnoredAny>,
}
