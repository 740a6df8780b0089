//! A step of Saerens, Latinne and Decaestecker's estimate of the class shares.

use crate::Result;
use crate::error::require;
use crate::runtime::nanos;
use crate::runtime::threads::ordered_sums;

const RUN: usize = 4096;

/// The mean of the rows after each is multiplied by `ratios` and normalised. A row of which nothing would be
/// left adds nothing. `rows` are valid probabilities, one row after another.
pub fn mixture_shares(rows: &[f64], ratios: &[f64]) -> Result<Vec<f64>> {
    let classes = ratios.len();
    require(classes > 0 && rows.len().is_multiple_of(classes), "each column needs one ratio")?;
    let sums =
        ordered_sums((rows.len() / classes, RUN, classes), nanos::LOOK_UP * classes as f64, |run, sums| {
            let rows = &rows[run.start * classes..run.end * classes];
            // With the size known, two sums stay in registers.
            if let (Ok(ratios), Ok(sums)) =
                (<[f64; 2]>::try_from(ratios), <&mut [f64; 2]>::try_from(&mut *sums))
            {
                let mut own = [0.0; 2];
                rows.as_chunks::<2>().0.iter().for_each(|p| add(p, &ratios, &mut own));
                *sums = own;
            } else {
                rows.chunks_exact(classes).for_each(|p| add(p, ratios, sums));
            }
            Ok(())
        })?;
    let total: f64 = sums.iter().zip(ratios).map(|(sum, ratio)| sum * ratio).sum();
    Ok(sums.iter().zip(ratios).map(|(sum, ratio)| sum * ratio / total).collect())
}

#[inline(always)]
fn add(p: &[f64], ratios: &[f64], sums: &mut [f64]) {
    let total: f64 = p.iter().zip(ratios).map(|(p, ratio)| p * ratio).sum();
    let share = if total > 1e-290 { 1.0 / total } else { 0.0 };
    sums.iter_mut().zip(p).for_each(|(sum, p)| *sum += p * share);
}
