//! Summaries of samples, none of which may be empty. Infinity stands for "never".

use std::array;

use anyhow::Result;

pub fn median(samples: impl IntoIterator<Item = f64>) -> f64 {
    let mut sorted: Vec<_> = samples.into_iter().collect();
    sorted.sort_by(f64::total_cmp);
    f64::midpoint(sorted[(sorted.len() - 1) / 2], sorted[sorted.len() / 2])
}

/// Measures each of `subjects` once in every round, and gives the medians of each one's figures.
/// Alternating between the subjects lets a change of load fall on all alike. Rounds count from 1.
pub fn interleaved_medians<T, const N: usize>(
    subjects: &mut [T],
    rounds: u64,
    mut measure: impl FnMut(&mut T, u64) -> Result<[f64; N]>,
) -> Result<Vec<[f64; N]>> {
    let mut samples = vec![Vec::new(); subjects.len()];
    for round in 1..=rounds {
        for (subject, samples) in subjects.iter_mut().zip(&mut samples) {
            samples.push(measure(subject, round)?);
        }
    }
    Ok(samples.iter().map(|all| array::from_fn(|i| median(all.iter().map(|it| it[i])))).collect())
}

pub fn geometric_mean(samples: &[f64]) -> f64 {
    (samples.iter().map(|sample| sample.ln()).sum::<f64>() / samples.len() as f64).exp()
}
