//! Weights as integers, `floor(weight * 2^exponent)`, whose sums are exact in any order.

use std::ops::Range;

use fearless_simd::{f64x8, prelude::*};

use crate::numeric::elementary::{binary_exponent, power_of_two};
use crate::numeric::simd::{dispatch_widest, prefetch};
use crate::numeric::weights::largest_positive;
use crate::runtime::memory::{collect, with_room};
use crate::runtime::nanos;
use crate::runtime::threads::Split;
use crate::{Real, Result};

/// Rows between two stored prefix sums. So many 40-bit halves add up exactly in an `f64`.
pub(super) const BLOCK: usize = 1024;
const HALF: f64 = (1u64 << 40) as f64;

pub(super) struct Quantised<'a, T> {
    pub weights: &'a [T],
    exponent: i32,
    /// Their product is `2^exponent`.
    pub factors: (f64, f64),
    /// The sum before each block, and last the total.
    pub before: Vec<u128>,
}

impl<'a, T: Real> Quantised<'a, T> {
    /// The largest weight gets 80 bits, so any within `2^-27` of it is exact.
    pub fn fine(weights: &'a [T]) -> Result<Self> {
        Self::new(weights, 80 - binary_exponent(largest_positive(weights)?))
    }

    /// The total gets 62 bits.
    pub fn coarse(weights: &'a [T]) -> Result<Self> {
        let fine = Self::fine(weights)?;
        Self::new(weights, fine.exponent + 61 - fine.total().ilog2() as i32)
    }

    fn new(weights: &'a [T], exponent: i32) -> Result<Self> {
        let mut this = Self { weights, exponent, factors: power_of_two(exponent), before: Vec::new() };
        let sums = Split::new(weights.len(), nanos::SCAN, BLOCK).map(|rows| {
            let mut sums = with_room(rows.len().div_ceil(BLOCK))?;
            dispatch_widest!(simd => for block in weights[rows].chunks(BLOCK) {
                sums.push(this.sum(simd, block));
            });
            Ok(sums)
        })?;
        let running = sums.iter().flatten().scan(0u128, |total, &sum| {
            *total = total.wrapping_add(sum);
            Some(*total)
        });
        this.before = collect([0].into_iter().chain(running))?;
        if this.total() == 0 { Err(crate::Error::NoWeight) } else { Ok(this) }
    }

    #[inline(always)]
    fn sum<S: Simd>(&self, simd: S, block: &[T]) -> u128 {
        let (whole, rest) = block.as_chunks::<8>();
        let (mut highs, mut lows) = (f64x8::splat(simd, 0.0), f64x8::splat(simd, 0.0));
        for eight in whole {
            prefetch(eight, 256, 8);
            let scaled =
                T::exact(simd, eight).combine(T::exact(simd, &eight[4..])) * self.factors.0 * self.factors.1;
            let high = (scaled * (1.0 / HALF)).floor();
            highs += high;
            lows += (scaled - high * HALF).floor();
        }
        let mut sum = ((highs.reduce_sum() as u128) << 40).wrapping_add(lows.reduce_sum() as u128);
        for &weight in rest {
            sum = sum.wrapping_add(self.integer(weight));
        }
        sum
    }

    #[inline(always)]
    pub fn scaled(&self, weight: T) -> f64 {
        weight.into() * self.factors.0 * self.factors.1
    }

    #[inline(always)]
    pub fn integer(&self, weight: T) -> u128 {
        let scaled = self.scaled(weight);
        let high = (scaled * (1.0 / HALF)) as i64;
        ((high as u128) << 40).wrapping_add((scaled - high as f64 * HALF) as i64 as u128)
    }

    pub fn total(&self) -> u128 {
        self.before[self.before.len() - 1]
    }

    /// The sum before a row that starts a block, or before the end.
    pub fn before_row(&self, row: usize) -> u128 {
        self.before[row.div_ceil(BLOCK)]
    }
}

/// The blocks of `rows`, which starts one.
#[inline(always)]
pub(super) fn blocks(rows: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    rows.clone().step_by(BLOCK).map(move |start| start..rows.end.min(start + BLOCK))
}
