//! Checking weights.

use std::ops::Range;

use fearless_simd::{f64x8, mask64x8, prelude::*};

use crate::numeric::simd::{dispatch_widest, prefetch};
use crate::runtime::nanos;
use crate::runtime::threads::Split;
use crate::{Error, Real, Result};

/// The largest weight, or the first that is not a number from 0 to `limit`.
pub(crate) fn largest_weight<T: Real>(weights: &[T], limit: f64) -> Result<f64> {
    let parts = Split::new(weights.len(), nanos::SCAN, 8).map(|rows| largest_in(weights, rows, limit))?;
    Ok(parts.into_iter().fold(0.0, f64::max))
}

/// As [`largest_weight`], for samplers that need some row to draw.
pub(crate) fn largest_positive<T: Real>(weights: &[T]) -> Result<f64> {
    let largest = largest_weight(weights, f64::MAX)?;
    if largest > 0.0 { Ok(largest) } else { Err(Error::NoWeight) }
}

fn largest_in<T: Real>(weights: &[T], rows: Range<usize>, limit: f64) -> Result<f64> {
    let (whole, _) = weights[rows.clone()].as_chunks::<8>();
    let (mut largest, valid) = dispatch_widest!(simd => {
        let (mut largest, mut valid) = (f64x8::splat(simd, 0.0), mask64x8::splat(simd, true));
        for eight in whole {
            prefetch(eight, 256, 8);
            let values = T::exact(simd, eight).combine(T::exact(simd, &eight[4..]));
            valid &= values.simd_ge(0.0);
            largest = largest.max(values);
        }
        (largest.reduce_max(), valid.all_true())
    });
    let checked = if valid && largest <= limit { 8 * whole.len() } else { 0 };
    for row in rows.start + checked..rows.end {
        let value: f64 = weights[row].into();
        if !(0.0..=f64::MAX).contains(&value) {
            return Err(Error::Weight { row, value });
        } else if value > limit {
            return Err(Error::WeightAboveMax { row, value, max: limit });
        }
        largest = largest.max(value);
    }
    Ok(largest)
}
