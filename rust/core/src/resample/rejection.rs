//! Rejection sampling (Zadrozny, Langford and Abe, 2003).

use fearless_simd::{f64x4, prelude::*, u64x4};

use super::Stream;
use super::bitmap::marked_rows;
use crate::error::require;
use crate::numeric::simd::{dispatch, prefetch};
use crate::numeric::weights::{largest_positive, largest_weight};
use crate::runtime::nanos;
use crate::{Real, Result};

/// Keeps each row with probability `weight / max_weight`; by default, over the largest weight.
///
/// The rows are numbered from `start`, and each uses the place of its number in the stream. So the
/// parts of a table, sampled with the same `max_weight`, keep exactly the rows that the whole would.
pub fn rejection<T: Real>(
    weights: &[T],
    stream: &Stream,
    max_weight: Option<f64>,
    start: usize,
) -> Result<Vec<usize>> {
    require(
        max_weight.is_none_or(|max| max > 0.0 && max.is_finite()),
        "the maximum weight is positive and finite",
    )?;
    require(start <= isize::MAX as usize - weights.len(), "the row numbers are too large")?;
    let max = match max_weight {
        Some(max) => largest_weight(weights, max).map(|_| max)?,
        None => largest_positive(weights)?,
    };
    marked_rows(weights.len(), nanos::STEP, start, |rows, words| {
        let mut stream = stream.skipped(start + rows.start);
        let mut bits = std::array::from_fn(|_| stream.bits());
        dispatch!(simd => for (weights, word) in weights[rows].chunks(64).zip(words) {
            *word = match weights.try_into() {
                Ok(weights) => keep(simd, weights, max, &mut bits, &mut stream),
                Err(_) => {
                    let mut padded = [T::rounded(0.0); 64];
                    padded[..weights.len()].copy_from_slice(weights);
                    keep(simd, &padded, max, &mut bits, &mut stream)
                }
            };
        });
    })
}

/// One bit for each row, set if `u < weight / max`, where `u` is the top 52 random bits as a fraction.
#[inline(always)]
fn keep<S: Simd, T: Real>(
    simd: S,
    weights: &[T; 64],
    max: f64,
    bits: &mut [u64; 64],
    stream: &mut Stream,
) -> u64 {
    let mut word = 0;
    for quad in 0..16 {
        let random = u64x4::from_slice(simd, &bits[4 * quad..4 * quad + 4]);
        // Drawing the next rows' numbers here keeps the integer and the vector units busy together.
        for bits in &mut bits[4 * quad..4 * quad + 4] {
            *bits = stream.bits();
        }
        prefetch(weights, 256 + 4 * quad, 4);
        let u = f64x4::from_bits(random >> 12 | 1f64.to_bits()) - 1.0;
        word |= u.simd_lt(T::exact(simd, &weights[4 * quad..]) / max).to_bitmask() << (4 * quad);
    }
    word
}
