//! The predictors on small traces.
