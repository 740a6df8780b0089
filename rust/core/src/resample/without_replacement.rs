//! Successive weighted draws: the rows with the least `exponential / weight` (Efraimidis and
//! Spirakis, 2006).
//!
//! An exponential `-ln(u)` is at least `1 - u`, so most rows are seen to be above a limit without a logarithm.
//! The limit is guessed from a sample, and raised if too few keys turn out to be under it.

use fearless_simd::{f64x8, prelude::*, u64x8};

use super::Stream;
use super::stream::{EXPONENTIALS, TWO_52, minus_ln, uniforms};
use crate::numeric::select::smallest;
use crate::numeric::simd::{dispatch, dispatch_widest, for_each_bit, prefetch};
use crate::numeric::weights::largest_positive;
use crate::runtime::memory::{collect, reserve, with_room};
use crate::runtime::nanos;
use crate::runtime::threads::Split;
use crate::{Error, Real, Result};

const SAMPLE: usize = 2048;
/// The bits of a float's exponent, which are also the key of 1.
const EXPONENT: u64 = 0x7FF << 52;

/// Some rows, each with its key.
#[derive(Default)]
struct Candidates {
    rows: Vec<usize>,
    keys: Vec<u64>,
    /// Whether some weight was negative, or not finite.
    saw_bad_weight: bool,
}

/// `size` different rows, each drawn in proportion to its weight from those still left.
pub fn without_replacement<T: Real>(weights: &[T], size: usize, stream: &Stream) -> Result<Vec<usize>> {
    let guess = likely_limit(weights, size);
    for limit in [guess, 8.0 * guess, f64::INFINITY] {
        let split = Split::new(weights.len(), nanos::DRAW, EXPONENTIALS);
        let parts = split.map(|rows| Candidates::new(&weights[rows.clone()], rows.start, limit, stream))?;
        let found: usize = parts.iter().map(|part| part.rows.len()).sum();
        if found == 0 || parts.iter().any(|part| part.saw_bad_weight) {
            largest_positive(weights)?;
        }
        if size == 0 {
            return Ok(Vec::new());
        } else if found < size && limit == f64::INFINITY {
            return Err(Error::TooFewRows { wanted: size, available: found });
        } else if found < size {
            continue;
        }
        let mut keys = with_room(found)?;
        parts.iter().for_each(|part| keys.extend_from_slice(&part.keys));
        let mut cut = smallest(&keys, size)?;
        // The logarithm's error is far below this margin.
        if limit == f64::INFINITY || cut.key < (0.999 * limit).to_bits() + (EXPONENT - 1f64.to_bits()) {
            let rows = parts.iter().flat_map(|part| &part.rows).zip(&keys);
            return collect(rows.filter(|(_, key)| cut.takes(**key)).map(|(row, _)| *row));
        }
    }
    unreachable!("no key is above an infinite limit")
}

/// A limit that a few more than `size` keys should be under, or else infinity.
fn likely_limit<T: Real>(weights: &[T], size: usize) -> f64 {
    if weights.len() < 16 * SAMPLE {
        return f64::INFINITY;
    }
    // Steps of the golden ratio follow no period in the rows.
    let place = |at: usize| ((at as f64 * 0.618_033_988_749_895).fract() * weights.len() as f64) as usize;
    let sample: Vec<f64> = (0..SAMPLE).map(|at| weights[place(at)].into()).collect();
    let wanted =
        (1.15 * size as f64 + 5.0 * (size as f64).sqrt() + 20.0) * SAMPLE as f64 / weights.len() as f64;
    // A key is under the limit with a chance of `1 - exp(-x)`, which is at least this.
    let chance = |x: f64| if x > 0.0 { 1.0 / (1.0 + 1.0 / (x + 0.5 * x * x)) } else { 0.0 };
    let (mut low, mut high) = (-900f64, 900f64);
    for _ in 0..16 {
        let (middle, limit) = (low.midpoint(high), low.midpoint(high).exp2());
        let is_enough = sample.iter().map(|weight| chance(limit * weight)).sum::<f64>() >= wanted;
        (low, high) = if is_enough { (low, middle) } else { (middle, high) };
    }
    if high < 900.0 { high.exp2() } else { f64::INFINITY }
}

impl Candidates {
    /// The rows whose keys may be under `limit`. The first of `weights` is that of row `first`.
    fn new<T: Real>(weights: &[T], first: usize, limit: f64, stream: &Stream) -> Result<Self> {
        let (mut found, mut stream) = (Self::default(), stream.skipped(first));
        let (mut bits, mut padded) = ([0; EXPONENTIALS], [T::rounded(0.0); EXPONENTIALS]);
        dispatch_widest!(simd => {
            for (start, weights) in (first..).step_by(EXPONENTIALS).zip(weights.chunks(EXPONENTIALS)) {
                prefetch(weights, 256, EXPONENTIALS);
                bits.iter_mut().for_each(|bits| *bits = stream.bits());
                let weights = weights.try_into().unwrap_or_else(|_| {
                    padded[..weights.len()].copy_from_slice(weights);
                    &padded
                });
                let (mut kept, mut valid) = (0, 0xFF);
                for (bits, weights) in bits.as_chunks::<8>().0.iter().zip(weights.as_chunks::<8>().0).rev() {
                    let weights = T::exact(simd, weights).combine(T::exact(simd, &weights[4..]));
                    let rest = f64x8::splat(simd, 1.0) - uniforms(u64x8::load_array_ref(simd, bits));
                    valid &= (weights.simd_ge(0.0) & weights.simd_le(f64::MAX)).to_bitmask();
                    kept = kept << 8 | rest.simd_le(weights * limit).to_bitmask();
                }
                found.saw_bad_weight |= valid != 0xFF;
                reserve(&mut found.rows, EXPONENTIALS).and(reserve(&mut found.keys, EXPONENTIALS))?;
                for_each_bit!(at in kept => {
                    found.rows.push(start + at);
                    found.keys.push(bits[at]);
                });
            }
            Ok(())
        })?;
        dispatch!(simd => for (keys, rows) in found.keys.chunks_mut(8).zip(found.rows.chunks(8)) {
            let (mut bits, mut own) = ([0; 8], [1.0; 8]);
            for lane in 0..keys.len() {
                (bits[lane], own[lane]) = (keys[lane], weights[rows[lane] - first].into());
            }
            let all = key(minus_ln(uniforms(u64x8::load_array(simd, bits))), f64x8::load_array(simd, own));
            keys.copy_from_slice(&all[..keys.len()]);
        });
        Ok(found)
    }
}

/// `exponential / weight` as the bits of a float with a twelfth exponent bit in place of the sign,
/// so that no weight makes it overflow or underflow.
#[inline(always)]
fn key<S: Simd>(exponential: f64x8<S>, weight: f64x8<S>) -> [u64; 8] {
    let (simd, subnormal) = (weight.simd, weight.simd_lt(f64::MIN_POSITIVE));
    let bits = subnormal.select(weight * TWO_52, weight).to_bits();
    let fraction = f64x8::from_bits(bits & !EXPONENT | 1f64.to_bits());
    let lift = subnormal.select(u64x8::splat(simd, EXPONENT + (52 << 52)), u64x8::splat(simd, EXPONENT));
    *((exponential / fraction).to_bits() + lift - (bits & EXPONENT))
}
