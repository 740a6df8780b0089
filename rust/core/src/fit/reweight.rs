//! Posteriors under other class weights.

use crate::decide::posteriors::Layout;
use crate::error::require;
use crate::runtime::nanos;
use crate::runtime::threads::Split;
use crate::{DEFAULT_TOLERANCE, Error, Posteriors, Real, Result};

/// Writes `p[j] * weights[j]`, renormalised, to `out`: row after row, or for
/// `single_column` that column alone.
pub fn reweight<T: Real>(posteriors: Posteriors, weights: &[f64], out: &mut [T]) -> Result<()> {
    let columns = posteriors.columns;
    let kept = if let Layout::Single(column) = posteriors.layout { column..column + 1 } else { 0..columns };
    require(weights.len() == columns && columns <= crate::MAX_CLASSES, "each column needs one weight")?;
    require(weights.iter().all(|weight| (0.0..=1e303).contains(weight)), "weights are from 0 to 1e303")?;
    require(out.len() == posteriors.rows * kept.len(), "the output has the shape of the input")?;
    let in_order: Vec<_> = (0..columns as u32).map(Some).collect();
    let fill = |rows: std::ops::Range<usize>, out: &mut [T]| {
        let mut p = vec![0.0; columns];
        for (row, out) in rows.zip(out.chunks_exact_mut(kept.len())) {
            posteriors.admit(row, &in_order, DEFAULT_TOLERANCE, &mut p)?;
            let mut sum = 0.0;
            for (p, weight) in p.iter_mut().zip(weights) {
                *p *= weight;
                sum += *p;
            }
            if sum == 0.0 {
                return Err(Error::Vanished { row });
            }
            for (out, p) in out.iter_mut().zip(&p[kept.clone()]) {
                *out = T::rounded(p / sum);
            }
        }
        Ok(())
    };
    Split::new(posteriors.rows, nanos::STEP * columns as f64, 1).fill(out, kept.len(), fill).map(drop)
}
