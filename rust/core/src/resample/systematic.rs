//! Systematic sampling: `size` evenly spaced points on the running sum of the weights.
//!
//! With integer weights whose prefix sums are `Q` and whose total is `T`, a prefix of the rows gets
//! `floor((Q * size + offset) / T)` points. That needs more than 128 bits, so it is estimated in
//! floats, and only a block in which some estimate is all but whole is worked out exactly.

use std::ops::Range;

use fearless_simd::{f64x8, prelude::*, u16x8};

use super::quantised::{BLOCK, Quantised, blocks};
use super::stream::TWO_52;
use super::{Stream, new_sample};
use crate::numeric::simd::{dispatch_widest, for_each_bit, prefetch};
use crate::runtime::interrupts::poll_at;
use crate::runtime::memory::pieces;
use crate::runtime::nanos;
use crate::runtime::threads::Split;
use crate::{Real, Result};

/// Up to this many points of a block are first written as 16-bit numbers, in the cache.
const STAGED: usize = 8191;

/// Each row and each prefix of the rows appears its expected number of times, rounded down or up.
/// The offset is the first number of the stream.
pub fn systematic<T: Real>(weights: &[T], size: usize, stream: &Stream) -> Result<Vec<usize>> {
    sample(weights, size, stream.clone().bits())
}

/// [`systematic`] with the offset fixed at one half.
pub fn deterministic<T: Real>(weights: &[T], size: usize) -> Result<Vec<usize>> {
    sample(weights, size, 1 << 63)
}

/// `offset` is a fraction of `2^64`.
pub(super) fn sample<T: Real>(weights: &[T], size: usize, offset: u64) -> Result<Vec<usize>> {
    let mut sample = new_sample(size)?;
    let quantised = Quantised::fine(weights)?;
    let (total, offset) = (quantised.total(), u128::from(offset));
    let points =
        Points { size, total, offset: (total >> 64) * offset + ((u128::from(total as u64) * offset) >> 64) };
    let split =
        Split::new(weights.len(), nanos::STEP + nanos::LOOK_UP * size as f64 / weights.len() as f64, BLOCK);
    let before = |row| points.exact(quantised.before_row(row));
    let pieces = pieces(&mut sample, split.ranges().map(|rows| before(rows.end) - before(rows.start)));
    split.run(split.ranges().zip(pieces), |(rows, mut out)| {
        let mut counts = Counts { ends: [0; BLOCK + 1], long: [0; BLOCK / 8], staged: [0; STAGED + 8] };
        let mut done = before(rows.start);
        dispatch_widest!(simd => {
            for block in blocks(rows) {
                let len = before(block.end) - done;
                counts.count(simd, &points, &quantised, block.clone(), done, out);
                counts.repeat(simd, block, out.split_off_mut(..len).unwrap_or_default())?;
                done += len;
            }
            Ok(())
        })
    })?;
    Ok(sample)
}

struct Points {
    size: usize,
    total: u128,
    offset: u128,
}

impl Points {
    fn estimate(&self, prefix: u128) -> f64 {
        (prefix as f64 * self.size as f64 + self.offset as f64) / self.total as f64
    }

    /// Whether a prefix has at least `points`, which is within 2 of its number. The difference is
    /// then small, so wrapping arithmetic finds its sign.
    #[inline(always)]
    fn reaches(&self, prefix: u128, points: usize) -> bool {
        let reached = prefix.wrapping_mul(self.size as u128).wrapping_add(self.offset);
        reached.wrapping_sub(self.total.wrapping_mul(points as u128)) as i128 >= 0
    }

    fn exact(&self, prefix: u128) -> usize {
        let nearest = (self.estimate(prefix) + 0.5) as usize;
        nearest - usize::from(!self.reaches(prefix, nearest))
    }
}

/// One block's points.
struct Counts {
    /// After a leading 0, the block's points up to and including each row, in the low 32 bits.
    ends: [u64; BLOCK + 1],
    /// A bit for each row that may have more than eight.
    long: [u8; BLOCK / 8],
    staged: [u16; STAGED + 8],
}

impl Counts {
    /// `done` points come before the block, and `out` is where its own will go.
    #[inline(always)]
    fn count<S: Simd, T: Real>(
        &mut self,
        simd: S,
        points: &Points,
        quantised: &Quantised<T>,
        block: Range<usize>,
        done: usize,
        out: &[usize],
    ) {
        let (weights, mut prefix) = (&quantised.weights[block.clone()], quantised.before_row(block.start));
        let padded;
        let whole: &[T; BLOCK] = match weights.try_into() {
            Ok(whole) => whole,
            Err(_) => {
                padded = std::array::from_fn(|row| weights.get(row).copied().unwrap_or(T::rounded(0.0)));
                &padded
            }
        };
        // An estimate is at most `size + 1`, and is rounded fewer than `2^9` times. Truncating the
        // weights to integers moves it by far less than one of those.
        let margin = (points.size + 1) as f64 / (1u64 << 44) as f64;
        let per_weight = points.size as f64 / points.total as f64;
        let mut ahead = f64x8::splat(simd, points.estimate(prefix) - done as f64 + margin);
        let mut least_fraction = f64x8::splat(simd, 1.0);
        let (first, second) = (quantised.factors.0, quantised.factors.1 * per_weight);
        for (octet, (weights, ends)) in
            whole.as_chunks::<8>().0.iter().zip(self.ends[1..].as_chunks_mut::<8>().0).enumerate()
        {
            prefetch(weights, BLOCK, 8);
            prefetch(out, 8 * octet, 8);
            let steps = T::exact(simd, weights).combine(T::exact(simd, &weights[4..])) * first * second;
            let pairs = steps + steps.shift_elements_right::<1>(0.0);
            let fours = pairs + pairs.shift_elements_right::<2>(0.0);
            let sums = fours + fours.shift_elements_right::<4>(0.0);
            let estimates = ahead + sums;
            ahead += sums[7];
            least_fraction = least_fraction.min(estimates - estimates.floor());
            (estimates.floor() + TWO_52).to_bits().store_array(ends);
            self.long[octet] = steps.simd_gt(7.5).to_bitmask() as u8;
        }
        if least_fraction.reduce_min() < 2.0 * margin {
            for (end, &weight) in self.ends[1..].iter_mut().zip(whole) {
                prefix = prefix.wrapping_add(quantised.integer(weight));
                *end = end.wrapping_sub((!points.reaches(prefix, done + *end as u32 as usize)).into());
            }
        }
    }

    #[inline(always)]
    fn points_of(&self, row: usize) -> Range<usize> {
        self.ends[row] as u32 as usize..self.ends[row + 1] as u32 as usize
    }

    /// Writes each row once for each of its points.
    #[inline(always)]
    fn repeat<S: Simd>(&mut self, simd: S, rows: Range<usize>, out: &mut [usize]) -> Result<()> {
        if out.len() > STAGED {
            for (index, row) in rows.enumerate() {
                for (turn, run) in
                    out.get_mut(self.points_of(index)).unwrap_or_default().chunks_mut(64).enumerate()
                {
                    run.fill(row);
                    poll_at(turn)?;
                }
            }
            return Ok(());
        }
        // One store of eight copies whatever the count avoids a branch; later rows overwrite the excess.
        // Places are read ahead of the stores, because a load may wait for earlier stores' addresses.
        let (mut copies, one) = (u16x8::splat(simd, 0), u16x8::splat(simd, 1));
        for &places in self.ends[..BLOCK].as_chunks::<8>().0 {
            for place in places {
                copies.store_slice(&mut self.staged[place as usize % (STAGED + 1)..][..8]);
                copies += one;
            }
        }
        for word in 0..BLOCK / 64 {
            for_each_bit!(bit in u64::from_le_bytes(self.long.as_chunks().0[word]) => {
                let row = 64 * word + bit;
                let points = self.points_of(row);
                self.staged.get_mut(points).unwrap_or_default().fill(row as u16);
            });
        }
        for (out, &row) in out.iter_mut().zip(&self.staged) {
            *out = rows.start + usize::from(row.min(rows.len() as u16 - 1));
        }
        Ok(())
    }
}
