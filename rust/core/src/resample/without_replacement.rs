//! Successive weighted draws: the rows with the least `exponential / weight` (Efraimidis and
//! Spirakis, 2006).

use fearless_simd::{f64x4, prelude::*, u64x4};

use super::Stream;
use super::bitmap::marked_rows;
use super::stream::{EXPONENTIALS, TWO_52};
use super::weights::largest_positive;
use crate::numeric::select::{NEVER, smallest};
use crate::numeric::simd::{dispatch, prefetch};
use crate::runtime::memory::zeroed;
use crate::runtime::nanos;
use crate::runtime::threads::Split;
use crate::{Error, Real, Result};

/// `size` different rows, each drawn in proportion to its weight from those still left.
pub fn without_replacement<T: Real>(weights: &[T], size: usize, stream: &Stream) -> Result<Vec<usize>> {
    largest_positive(weights)?;
    let mut keys = zeroed::<u64>(weights.len())?;
    let available = Split::new(weights.len(), nanos::EXPONENTIAL, EXPONENTIALS).fill(&mut keys, 1, |rows, keys| {
        let (mut stream, mut exponentials, mut available) = (stream.skipped(rows.start), [0.0; EXPONENTIALS], 0);
        dispatch!(simd => for (keys, weights) in keys.chunks_mut(EXPONENTIALS).zip(weights[rows].chunks(EXPONENTIALS)) {
            stream.exponentials(simd, &mut exponentials);
            prefetch(weights, 256, EXPONENTIALS);
            let mut padded = [0.0; EXPONENTIALS];
            padded.iter_mut().zip(weights).for_each(|(wide, &weight)| *wide = weight.into());
            let mut found = [0; EXPONENTIALS];
            for at in (0..EXPONENTIALS).step_by(4) {
                let weights = f64x4::from_slice(simd, &padded[at..at + 4]);
                key(f64x4::from_slice(simd, &exponentials[at..at + 4]), weights).store_slice(&mut found[at..at + 4]);
                available += weights.simd_gt(0.0).to_bitmask().count_ones() as usize;
            }
            keys.copy_from_slice(&found[..keys.len()]);
        });
        Ok(available)
    })?;
    let available = available.iter().sum();
    if size > available {
        return Err(Error::TooFewRows { wanted: size, available });
    } else if size == 0 {
        return Ok(Vec::new());
    }
    let mut cut = smallest(&keys, size)?;
    let mut sample = marked_rows(keys.len(), nanos::LOOK_UP, 0, |rows, words| {
        dispatch!(_ => for (keys, word) in keys[rows].chunks(64).zip(words) {
            for (bit, &key) in keys.iter().enumerate() {
                *word |= u64::from(key <= cut.key) << bit;
            }
        });
    })?;
    if sample.len() > size {
        sample.retain(|&row| cut.takes(keys[row]));
    }
    Ok(sample)
}

/// `exponential / weight` as the bits of a float with a twelfth exponent bit in place of the sign,
/// so that no weight makes it overflow or underflow.
#[inline(always)]
fn key<S: Simd>(exponential: f64x4<S>, weight: f64x4<S>) -> u64x4<S> {
    const EXPONENT: u64 = 0x7FF << 52;
    let (simd, subnormal) = (weight.simd, weight.simd_lt(f64::MIN_POSITIVE));
    let bits = subnormal.select(weight * TWO_52, weight).to_bits();
    let fraction = f64x4::from_bits(bits & !EXPONENT | 1f64.to_bits());
    let lift = subnormal.select(u64x4::splat(simd, EXPONENT + (52 << 52)), u64x4::splat(simd, EXPONENT));
    let key = (exponential / fraction).to_bits() + lift - (bits & EXPONENT);
    weight.simd_gt(0.0).select(key, u64x4::splat(simd, NEVER))
}
