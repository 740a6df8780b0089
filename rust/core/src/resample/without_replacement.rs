//! Successive weighted draws: the rows with the least `exponential / weight` (Efraimidis and
//! Spirakis, 2006).

use super::Stream;
use super::bitmap::marked_rows;
use super::stream::EXPONENTIALS;
use super::weights::largest_positive;
use crate::memory::zeroed;
use crate::real::frexp;
use crate::select::{NEVER, smallest};
use crate::simd::dispatch;
use crate::threads::Split;
use crate::{Error, Real, Result};

/// `size` different rows, each drawn in proportion to its weight from those still left.
pub fn without_replacement<T: Real>(weights: &[T], size: usize, stream: &Stream) -> Result<Vec<usize>> {
    largest_positive(weights)?;
    let mut keys = zeroed::<u64>(weights.len())?;
    let available = Split::new(weights.len(), 5.0, EXPONENTIALS).fill(&mut keys, 1, |rows, keys| {
        let (mut stream, mut exponentials, mut available) = (stream.skipped(rows.start), [0.0; EXPONENTIALS], 0);
        dispatch!(simd => for (keys, weights) in keys.chunks_mut(EXPONENTIALS).zip(weights[rows].chunks(EXPONENTIALS)) {
            stream.exponentials(simd, &mut exponentials);
            for ((out, &weight), &exponential) in keys.iter_mut().zip(weights).zip(&exponentials) {
                *out = key(exponential, weight.into());
                available += usize::from(*out != NEVER);
            }
        });
        Ok(available)
    })?;
    let available = available.iter().sum();
    if size > available {
        return Err(Error::TooFewRows { wanted: size, available });
    } else if size == 0 {
        return Ok(Vec::new());
    }
    let cut = smallest(&keys, size)?;
    let mut sample = marked_rows(keys.len(), 1.0, 0, |rows, words| {
        dispatch!(_ => for (keys, word) in keys[rows].chunks(64).zip(words) {
            for (bit, &key) in keys.iter().enumerate() {
                *word |= u64::from(key <= cut.key) << bit;
            }
        });
    })?;
    if sample.len() > size {
        let mut equals = 0;
        sample.retain(|&row| {
            equals += usize::from(keys[row] == cut.key);
            keys[row] < cut.key || equals <= cut.equals
        });
    }
    Ok(sample)
}

/// `exponential / weight` as the bits of a float with a twelfth exponent bit in place of the sign,
/// so that no weight makes it overflow or underflow.
#[inline(always)]
fn key(exponential: f64, weight: f64) -> u64 {
    let (fraction, exponent) = frexp(weight);
    let key = (exponential / fraction).to_bits().wrapping_add(((1024 - exponent) as u64) << 52);
    if weight > 0.0 { key } else { NEVER }
}
