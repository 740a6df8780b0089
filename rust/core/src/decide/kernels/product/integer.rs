//! The dense product in 16-bit integers, which AVX2 multiplies twice as fast as `f32`.
//!
//! Regrets are rounded to `L` levels, and each row is scaled to sum to at most `S` and rounded, with
//! `L * S` just under `2^32`. The sums are then exact, and the difference of two of them is off by
//! at most the total of:
//!
//! - half the L1 distance between the two actions' rounded regrets, for rounding the row;
//! - `S`, for rounding the regrets;
//! - the low bits that hold an action's number;
//! - `2048 + 8 k`, for the `f32` steps before rounding, for `TINY`, and for the rule's own margin;
//! - the rows' own noise.
//!
//! The actions within that margin of the best are handed on. The error is absolute, so a matrix with a
//! few huge costs leaves too many. The kernel then gives up, and the `f32` one does the work.

use std::arch::x86_64::{_mm256_blend_epi16, _mm256_madd_epi16};

use fearless_simd::{Avx2, f32x8, prelude::*, u32x8};

use super::panels::{Panels, by_width};
use super::tile::{self, Column, TILE};
use crate::decide::kernels::open::{Contests, FEWEST_ROWS};
use crate::decide::kernels::regrets::Regrets;
use crate::decide::kernels::screen::{Podium, Screen, Tally};
use crate::simd::for_each_bit;
use crate::{Float, Posteriors, Result};

/// With fewer columns or actions, rounding the rows costs more than it saves.
const SMALLEST: usize = 14;
/// Summing one survivor takes as long as this many actions do in the `f32` kernel.
const SURVIVOR_COST: usize = 8;
const LARGEST_ENTRY: f32 = 32_000.0;
/// Adding this leaves a small number, rounded, in the low bits of an `f32`.
const ROUNDER: f32 = (1 << 23) as f32;

/// Two columns of a tile: each lane has one row's two entries.
type Pair = [u32x8<Avx2>; 2];

pub(in crate::decide::kernels) struct Integer {
    screen: Screen,
    actions: usize,
    /// Two columns in each entry.
    regrets: Panels<u32>,
    row_sum: f32,
    margin: u32,
}

#[derive(Default)]
pub(in crate::decide::kernels) struct Scratch {
    tile: Vec<Column>,
    pairs: Vec<Pair>,
    estimates: Vec<Pair>,
    survivors: [Vec<u16>; 8],
}

fearless_simd::kernel!(
    #[inline(always)]
    fn multiply_pairs(avx2: Avx2, a: u32x8<Avx2>, b: u32x8<Avx2>) -> u32x8<Avx2> {
        _mm256_madd_epi16(a.into(), b.into()).simd_into(avx2)
    }
);

fearless_simd::kernel!(
    #[inline(always)]
    fn low_halves(avx2: Avx2, even: u32x8<Avx2>, odd: u32x8<Avx2>) -> u32x8<Avx2> {
        _mm256_blend_epi16::<0xAA>(even.into(), (odd << 16).into()).simd_into(avx2)
    }
);

impl Integer {
    pub fn new(regrets: &Regrets, screen: Screen) -> Result<Option<Self>> {
        let (actions, columns) = (regrets.actions, regrets.columns);
        if actions.min(columns) < SMALLEST {
            return Ok(None);
        }
        let scaled = |action, column| f64::from(screen.scaled(regrets.get(action, column)));
        let mut centre = vec![0.0; columns];
        for action in 0..actions {
            centre
                .iter_mut()
                .enumerate()
                .for_each(|(column, sum)| *sum += scaled(action, column) / actions as f64);
        }
        let radius = |action| {
            centre.iter().enumerate().map(|(column, mean)| (scaled(action, column) - mean).abs()).sum()
        };
        // No two actions are further apart than this, as a multiple of the largest regret.
        let distance = (2.0 * (0..actions).map(radius).fold(0.0, f64::max)).min(columns as f64);
        // The first two errors are then about equal, which makes their sum least.
        let levels = (2f64.powi(33) / distance).sqrt().min(i16::MAX.into()).floor();
        let row_sum = 0.99 * 2f64.powi(32) / levels - columns as f64;
        let level = |action, column| {
            if column < columns { (scaled(action, column) * levels + 0.5) as u32 } else { 0 }
        };
        let noise = f64::from(screen.noise + screen.absolute) * 2f64.powi(32);
        let margin = 1.01 * ((distance * levels + columns as f64) / 2.0 + row_sum + noise);
        Ok(Some(Self {
            screen,
            actions,
            regrets: Panels::new(actions, columns.div_ceil(2), |a, pair| {
                level(a, 2 * pair) | level(a, 2 * pair + 1) << 16
            })?,
            row_sum: row_sum as f32,
            margin: margin as u32 + 2 * screen.number_bits + 2048 + 8 * columns as u32,
        }))
    }

    /// Decides some of `rows`, which ascend, narrows some down into `rough`, and leaves the others.
    pub fn decide<T: Float>(
        &self,
        avx2: Avx2,
        from: &Posteriors<T>,
        (rows, rough): (&mut Vec<usize>, &mut Contests),
        out: &mut [u16],
        scratch: &mut Scratch,
    ) {
        avx2.vectorize(
            #[inline(always)]
            || {
                if self.regrets.outgrow_cache() {
                    self.run::<T, 4>(avx2, from, (rows, rough), out, scratch);
                } else {
                    self.run::<T, 1>(avx2, from, (rows, rough), out, scratch);
                }
            },
        );
    }

    #[inline(always)]
    fn run<T: Float, const TILES: usize>(
        &self,
        simd: Avx2,
        from: &Posteriors<T>,
        (rows, rough): (&mut Vec<usize>, &mut Contests),
        out: &mut [u16],
        Scratch { tile, pairs, estimates, survivors }: &mut Scratch,
    ) {
        let (screen, width) = (self.screen, from.columns.div_ceil(2));
        tile.resize(2 * width, Column::default());
        pairs.resize(TILES * width, [u32x8::splat(simd, 0); 2]);
        estimates.resize(TILES * self.actions, [u32x8::splat(simd, 0); 2]);
        let (mut seen, mut open, share) = (0, 0, from.columns.div_ceil(self.actions));
        while rows.len() - seen >= FEWEST_ROWS && 3 * open <= seen + 64 {
            let count = (rows.len() - seen).div_ceil(TILE).min(TILES);
            let (mut valid, mut podiums) = ([[0; 2]; TILES], [[Podium::new(simd); 2]; TILES]);
            for t in 0..count {
                let tallies = tile::load(simd, from, &rows[seen + t * TILE..], &mut tile[..from.columns]);
                for half in 0..2 {
                    // A negative entry hides the largest one, so such rows stay open.
                    valid[t][half] = (screen.valid.lanes(&tallies[half])
                        & tallies[half].worst.simd_lt(1 << 31))
                    .to_bitmask();
                }
                self.round(simd, &tallies, tile, &mut pairs[t * width..][..width]);
            }
            for (first, actions, regrets) in self.regrets.iter() {
                tile::prefetch_share(from, rows[seen + (count - 1) * TILE], first * share, actions * share);
                for t in 0..count {
                    let (pairs, numbers) = (&pairs[t * width..][..width], (first as u32, screen.number_bits));
                    let kept = &mut estimates[t * self.actions + first..];
                    by_width!(actions, WIDTH => panel::<WIDTH>(simd, pairs, regrets, numbers, &mut podiums[t], kept));
                }
            }
            for octet in 0..(2 * count).min((rows.len() - seen).div_ceil(8)) {
                let (t, half) = (octet / 2, octet % 2);
                let (podium, lanes) = (&podiums[t][half], (rows.len() - seen).min(8));
                let (present, valid) = ((1 << lanes) - 1, valid[t][half] & ((1 << lanes) - 1));
                tile::write(&podium.numbers(screen.number_bits), &rows[seen..seen + lanes], out);
                let close = valid & !(podium.second - podium.best).simd_gt(self.margin).to_bitmask();
                let mut left = valid ^ present;
                if close != 0 {
                    let reach = podium.best.saturating_add(self.margin + screen.number_bits);
                    for_each_bit!(lane in close => survivors[lane].clear());
                    for (estimate, action) in estimates[t * self.actions..][..self.actions].iter().zip(0..) {
                        let within = estimate[half].simd_le(reach).to_bitmask();
                        for_each_bit!(lane in within & close => survivors[lane].push(action));
                    }
                    for_each_bit!(lane in close => {
                        if SURVIVOR_COST * survivors[lane].len() <= self.actions {
                            rough.push(rows[seen + lane], &survivors[lane]);
                        } else {
                            left |= 1 << lane;
                        }
                    });
                }
                for_each_bit!(lane in left => {
                    rows[open] = rows[seen + lane];
                    open += 1;
                });
                seen += lanes;
            }
        }
        rows.drain(open..seen);
    }

    #[inline(always)]
    fn round(&self, simd: Avx2, tallies: &[Tally<Avx2>; 2], tile: &[Column], pairs: &mut [Pair]) {
        let mut scales = [f32x8::splat(simd, 1.0); 2];
        for half in 0..2 {
            let (largest, sum) = (f32x8::from_bits(tallies[half].worst), tallies[half].sum);
            scales[half] /= (largest * (1.0 / LARGEST_ENTRY)).max(sum * (1.0 / self.row_sum));
        }
        for (pair, [even, odd]) in pairs.iter_mut().zip(tile.as_chunks::<2>().0) {
            for half in 0..2 {
                let even = even[half].load(simd).mul_add(scales[half], ROUNDER);
                let odd = odd[half].load(simd).mul_add(scales[half], ROUNDER);
                pair[half] = low_halves(simd, even.to_bits(), odd.to_bits());
            }
        }
    }
}

#[inline(always)]
fn panel<const WIDTH: usize>(
    simd: Avx2,
    pairs: &[Pair],
    regrets: &[u32],
    (first, number_bits): (u32, u32),
    podiums: &mut [Podium<Avx2>; 2],
    estimates: &mut [Pair],
) {
    let mut sums = [[u32x8::splat(simd, 0); 2]; WIDTH];
    for (pair, regrets) in pairs.iter().zip(regrets.as_chunks::<WIDTH>().0) {
        for action in 0..WIDTH {
            for half in 0..2 {
                sums[action][half] += multiply_pairs(simd, pair[half], u32x8::splat(simd, regrets[action]));
            }
        }
    }
    estimates[..WIDTH].copy_from_slice(&sums);
    for action in 0..WIDTH {
        for half in 0..2 {
            podiums[half].enter(sums[action][half] & !number_bits | (first + action as u32));
        }
    }
}
