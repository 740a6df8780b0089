//! Systematic sampling: `size` evenly spaced points on the running sum of the weights.
//!
//! With integer weights whose prefix sums are `Q` and whose total is `T`, a prefix of the rows gets
//! `floor((Q * size + offset) / T)` points. That needs more than 128 bits, so a fixed-point estimate
//! runs ahead of it, and only a row whose estimate is all but whole is worked out exactly.

use std::ops::Range;

use fearless_simd::{prelude::*, u16x8};

use super::quantised::{BLOCK, Quantised, blocks};
use super::stream::TWO_52;
use super::{Stream, new_sample};
use crate::memory::pieces;
use crate::simd::{dispatch, prefetch};
use crate::threads::{Split, poll_at};
use crate::{Real, Result};

/// The estimate's error in its last place: half for each row of a block, and a few for its start.
/// Truncating the weights to integers moves it by less than `2^-17` of that for each row.
const MARGIN: u64 = BLOCK as u64;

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
    let points = Points {
        size,
        total,
        offset: (total >> 64) * offset + ((u128::from(total as u64) * offset) >> 64),
        fraction_bits: 50 - size.max(1).ilog2(),
    };
    let split = Split::new(weights.len(), 1.5 + size as f64 / weights.len() as f64, BLOCK);
    let before = |row| points.exact(quantised.before_row(row));
    let pieces = pieces(&mut sample, split.ranges().map(|rows| before(rows.end) - before(rows.start)));
    split.run(split.ranges().zip(pieces), |(rows, out)| {
        let first = before(rows.start);
        dispatch!(simd => {
            let (mut counts, mut staged) = ([0; BLOCK], [0; STAGED + 8]);
            for block in blocks(rows) {
                points.count(simd, &quantised, block.clone(), &mut counts);
                repeat(simd, &mut staged, block.clone(), &mut counts, before(block.start), first, out)?;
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
    /// Of an estimate, which stays under `2^52`.
    fraction_bits: u32,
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

    /// Writes the number of points up to and including each row of a block.
    #[inline(always)]
    fn count<S: Simd, T: Real>(
        &self,
        _: S,
        quantised: &Quantised<T>,
        block: Range<usize>,
        counts: &mut [u64; BLOCK],
    ) {
        let (weights, unit) = (&quantised.weights[block.clone()], 1u64 << self.fraction_bits);
        let per_weight = self.size as f64 * unit as f64 / self.total as f64;
        let counts = &mut counts[..weights.len()];
        for (step, &weight) in counts.iter_mut().zip(weights) {
            *step = (quantised.scaled(weight) * per_weight + TWO_52).to_bits() & ((1 << 52) - 1);
        }
        let mut prefix = quantised.before_row(block.start);
        let mut ahead = (self.estimate(prefix) * unit as f64) as u64 + MARGIN;
        let (lines, rest) = counts.as_chunks_mut::<8>();
        for (line, counts) in lines.iter_mut().enumerate() {
            prefetch(weights, BLOCK + 8 * line, 8);
            accumulate(counts, &mut ahead);
        }
        accumulate(rest, &mut ahead);
        let below_zero_if_close =
            counts.iter().fold(0, |signs, ahead| signs | ((ahead & (unit - 1)) as i64 - 2 * MARGIN as i64));
        if below_zero_if_close >= 0 {
            counts.iter_mut().for_each(|count| *count >>= self.fraction_bits);
            return;
        }
        for (count, &weight) in counts.iter_mut().zip(weights) {
            prefix = prefix.wrapping_add(quantised.integer(weight));
            let at_most = *count >> self.fraction_bits;
            *count = at_most.saturating_sub((!self.reaches(prefix, at_most as usize)).into());
        }
    }
}

#[inline(always)]
fn accumulate(steps: &mut [u64], sum: &mut u64) {
    for step in steps {
        *sum += *step;
        *step = *sum;
    }
}

/// Writes each row as often as its count rises. `out` starts at point number `first`.
#[inline(always)]
fn repeat<S: Simd>(
    simd: S,
    staged: &mut [u16; STAGED + 8],
    rows: Range<usize>,
    counts: &mut [u64; BLOCK],
    before: usize,
    first: usize,
    out: &mut [usize],
) -> Result<()> {
    let (before, last) = (before as u64, counts[rows.len() - 1]);
    counts[rows.len()..].fill(last);
    let out = out.get_mut(before as usize - first..).unwrap_or_default();
    let total = last.wrapping_sub(before) as usize;
    let mut from = 0;
    if total > STAGED {
        for (row, &count) in rows.zip(&*counts) {
            let to = count.wrapping_sub(before) as usize;
            for (turn, run) in out.get_mut(from..to).unwrap_or_default().chunks_mut(64).enumerate() {
                run.fill(row);
                poll_at(turn)?;
            }
            from = to;
        }
        return Ok(());
    }
    // One store of eight copies whatever the count avoids a branch; later rows overwrite the excess.
    // Counts are read ahead of the stores, because a load may wait for earlier stores' addresses.
    let (mut copies, one) = (u16x8::splat(simd, 0), u16x8::splat(simd, 1));
    for (line, counts) in counts.as_chunks::<8>().0[..rows.len().div_ceil(8)].iter().enumerate() {
        let (mut edges, mut excess) = ([from; 9], 0);
        for i in 0..8 {
            edges[i + 1] = counts[i].wrapping_sub(before) as usize % (STAGED + 1);
            excess |= (edges[i] + 8).wrapping_sub(edges[i + 1]);
        }
        for i in 0..8 {
            copies.store_slice(&mut staged[edges[i]..edges[i] + 8]);
            copies += one;
        }
        if (excess as isize) < 0 {
            for i in (0..8).filter(|&i| edges[i + 1] > edges[i] + 8) {
                staged[edges[i]..edges[i + 1]].fill((8 * line + i) as u16);
            }
        }
        from = edges[8];
    }
    for (out, &row) in out.iter_mut().zip(&staged[..total]) {
        *out = rows.start + usize::from(row);
    }
    Ok(())
}
