//! Independent draws, made in ascending order.
//!
//! The running sums of `size + 1` exponentials, over their total, are distributed as `size` sorted
//! uniforms. One merge with the running sum of the weights then turns them into rows, with no
//! search and no sort.

use std::ops::Range;

use fearless_simd::prelude::*;

use super::quantised::{BLOCK, Quantised, blocks};
use super::stream::{EXPONENTIALS, TWO_52};
use super::{Stream, new_sample};
use crate::numeric::simd::dispatch;
use crate::runtime::interrupts::poll_at;
use crate::runtime::memory::pieces;
use crate::runtime::nanos;
use crate::runtime::threads::Split;
use crate::{Real, Result};

/// As many rows as `size` independent draws in proportion to the weights would give.
pub fn multinomial<T: Real>(weights: &[T], size: usize, stream: &Stream) -> Result<Vec<usize>> {
    let mut sample = new_sample(size)?;
    let quantised = Quantised::coarse(weights)?;
    // The sample first holds each draw's place on the running sum, then its row.
    place_draws(&mut sample, quantised.total() as u64, stream)?;
    let split = Split::new(
        weights.len(),
        nanos::STEP + nanos::EXPONENTIAL * size as f64 / weights.len() as f64,
        BLOCK,
    );
    let before = |row| sample.partition_point(|&place| (place as u128) < quantised.before_row(row));
    let lengths: Vec<_> = split.ranges().map(|rows| before(rows.end) - before(rows.start)).collect();
    split.run(split.ranges().zip(pieces(&mut sample, lengths)), |(rows, mut draws)| {
        dispatch!(simd => {
            for block in blocks(rows) {
                let end = quantised.before_row(block.end) as usize;
                let count = gallop(draws, end);
                merge(simd, &quantised, block, draws.split_off_mut(..count).unwrap_or_default())?;
            }
            Ok(())
        })
    })?;
    Ok(sample)
}

/// The number of `places` below `end`, when it is probably small.
fn gallop(places: &[usize], end: usize) -> usize {
    let mut limit = 2 * BLOCK;
    while places.get(limit).is_some_and(|&place| place < end) {
        limit *= 2;
    }
    places[..limit.min(places.len())].partition_point(|&place| place < end)
}

/// Fills `places` with sorted uniform integers below `total`.
fn place_draws(places: &mut [usize], total: u64, stream: &Stream) -> Result<()> {
    const { assert!(usize::BITS == 64, "places are kept in the sample itself") };
    // An exponential is under 2^6, so the sum of the gaps stays under 2^62.
    let unit = (1u64 << (55 - (places.len() + 1).ilog2()).min(45)) as f64;
    let gaps = |first: usize, sums: &mut [usize]| {
        let (mut stream, mut exponentials, mut sum) = (stream.skipped(first), [0.0; EXPONENTIALS], 0);
        dispatch!(simd => for sums in sums.chunks_mut(EXPONENTIALS) {
            stream.exponentials(simd, &mut exponentials);
            for (out, exponential) in sums.iter_mut().zip(&exponentials) {
                sum += ((exponential * unit + TWO_52).to_bits() - TWO_52.to_bits()) as usize;
                *out = sum;
            }
        });
        sum
    };
    let split = Split::new(places.len(), nanos::EXPONENTIAL, EXPONENTIALS);
    let mut sums = split.fill(places, 1, |draws, sums| Ok(gaps(draws.start, sums)))?;
    let mut all = 0;
    for sum in &mut sums {
        (*sum, all) = (all, all + *sum);
    }
    let stretch = total as f64 / (all + gaps(places.len(), &mut [0]) + 1) as f64;
    let stretched = split.fill(places, 1, |draws, places| {
        let before = sums[draws.start / split.step];
        for place in places {
            *place = (((before + *place) as i64 as f64 * stretch) as i64).min(total as i64 - 1) as usize;
        }
        Ok(())
    });
    stretched.map(drop)
}

/// Replaces each place by the first row of the block whose running sum is beyond it.
#[inline(always)]
fn merge<S: Simd, T: Real>(
    _: S,
    quantised: &Quantised<T>,
    block: Range<usize>,
    draws: &mut [usize],
) -> Result<()> {
    const LANES: usize = 4;
    let (mut ends, mut sum) = ([usize::MAX; BLOCK], quantised.before_row(block.start) as usize);
    for (end, &weight) in ends.iter_mut().zip(&quantised.weights[block.start..block.end - 1]) {
        sum = sum.wrapping_add(quantised.scaled(weight) as i64 as usize);
        *end = sum;
    }
    for (turn, draws) in draws.chunks_mut(4 * BLOCK).enumerate() {
        poll_at(turn << 6 | 63)?;
        // A merge waits on its own last step, so several run side by side.
        let mut rows = [0; 4 * BLOCK];
        let (mut draw, mut stop, mut row) = ([0; LANES], [0; LANES], [0; LANES]);
        for lane in 0..LANES {
            (draw[lane], stop[lane]) = (lane * draws.len() / LANES, (lane + 1) * draws.len() / LANES);
            row[lane] = ends.partition_point(|&end| end <= draws[draw[lane]]);
        }
        let mut step = |draw: &mut usize, row: &mut usize| {
            let passed = usize::from(ends[*row % BLOCK] <= draws[*draw]);
            rows[*draw % (4 * BLOCK)] = *row as u16;
            (*row, *draw) = (*row + passed, *draw + 1 - passed);
        };
        while let steps @ 1.. = (0..LANES).map(|lane| stop[lane] - draw[lane]).min().unwrap_or(0) {
            for _ in 0..steps {
                for lane in 0..LANES {
                    step(&mut draw[lane], &mut row[lane]);
                }
            }
        }
        for lane in 0..LANES {
            while draw[lane] < stop[lane] {
                step(&mut draw[lane], &mut row[lane]);
            }
        }
        for (draw, &row) in draws.iter_mut().zip(&rows) {
            *draw = block.start + usize::from(row);
        }
    }
    Ok(())
}
