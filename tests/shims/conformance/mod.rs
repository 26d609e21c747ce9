//! One body of assertions, compiled three times: against the real primitives, against the shims
//! outside a run, and against the shims inside runs.
#![expect(clippy::duplicate_mod, reason = "that is the point")]
#![allow(clippy::single_component_path_imports, reason = "the suite finds its crates in `super`")]

mod auto_traits;

#[path = "suite"]
mod real {
    use {parking_lot, std as lib};

    fn case(body: fn()) {
        body();
    }

    include!("suite/topics.rs");
}

#[path = "suite"]
mod outside_a_run {
    use racefuzz::{self as lib, parking_lot};

    fn case(body: fn()) {
        body();
    }

    include!("suite/topics.rs");
}

#[path = "suite"]
mod inside_a_run {
    use racefuzz::{self as lib, parking_lot};

    fn case(body: fn()) {
        let report = racefuzz::Config::new().seed(1).runs(100).run(body);
        assert!(report.passed() && report.warnings().is_empty(), "{report}");
    }

    include!("suite/topics.rs");
}
