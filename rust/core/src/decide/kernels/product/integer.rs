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

use fearless_simd::{f32x8, i32x16, prelude::*, u32x8, u32x16};

use super::panels::{AHEAD, Panels, abreast, by_width};
use super::tile::{self, Column, TILE};
use crate::decide::kernels::open::{Contests, FEWEST_ROWS, SURVIVOR_COST, Survivors};
use crate::decide::kernels::regrets::Regrets;
use crate::decide::kernels::screen::{Podium, Screen, Tally};
use crate::decide::posteriors::Rows;
use crate::numeric::simd::{Isa, active, dispatch, for_each_bit, prefetch, widest};
use crate::{Real, Result};

/// With fewer columns or actions, rounding the rows costs more than it saves.
const SMALLEST: usize = 14;
/// With more, the rounding of a row's sum could make the integer sums overflow.
const MOST_COLUMNS: usize = 1 << 16;
const REST: usize = 7;
/// Up to this many cells, the `f32` kernel is quicker than listing a row's survivors.
const FEW_CELLS: usize = 4200;
const LARGEST_ENTRY: f32 = 32_000.0;
/// Adding this leaves a small number, rounded, in the low bits of an `f32`.
const ROUNDER: f32 = (1 << 23) as f32;

/// Two columns of a tile: each lane has one row's two entries.
#[derive(Clone, Copy, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(64))]
struct Pair([u32; TILE]);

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
    survivors: Survivors,
    /// Blocks to pass over, since the last one tried was given up.
    rest: usize,
}

impl Integer {
    pub fn new(regrets: &Regrets, screen: Screen) -> Result<Option<Self>> {
        let (actions, columns) = (regrets.actions, regrets.columns);
        if actions.min(columns) < SMALLEST || columns > MOST_COLUMNS {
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
    pub fn decide<T: Real>(
        &self,
        from: &Rows<T>,
        (rows, rough): (&mut Vec<usize>, &mut Contests),
        out: &mut [u16],
        scratch: &mut Scratch,
    ) {
        macro_rules! run {
            ($simd:ident) => {
                if self.regrets.are_shared(rows.len()) {
                    dispatch!(@run $simd, simd, self.run::<_, T, 4>(simd, from, (rows, rough), out, scratch))
                } else {
                    dispatch!(@run $simd, simd, self.run::<_, T, 1>(simd, from, (rows, rough), out, scratch))
                }
            };
        }
        match (widest(), active()) {
            _ if scratch.rest > 0 => scratch.rest -= 1,
            (Some(avx512), _) => run!(avx512),
            (_, Isa::Avx2(avx2)) => run!(avx2),
            _ => {}
        }
    }

    #[inline(always)]
    fn run<S: Simd, T: Real, const TILES: usize>(
        &self,
        simd: S,
        from: &Rows<T>,
        (rows, rough): (&mut Vec<usize>, &mut Contests),
        out: &mut [u16],
        Scratch { tile, pairs, estimates, survivors, rest }: &mut Scratch,
    ) {
        let (screen, width) = (self.screen, from.columns.div_ceil(2));
        tile.resize(2 * width, Column::default());
        pairs.resize(TILES * width, Pair::default());
        estimates.resize(TILES * self.actions, Pair::default());
        let (mut seen, mut open, share) = (0, 0, from.columns.div_ceil(self.actions));
        let mut summed = 0;
        while rows.len() - seen >= FEWEST_ROWS {
            if 3 * (open + SURVIVOR_COST * summed / self.actions.max(64)) > seen + 48 {
                *rest = REST;
                break;
            }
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
                abreast!(S, TILES, N, t in count => {
                    let (pairs, numbers) = (&pairs[t * width..], (first as u32, screen.number_bits));
                    let kept = (&mut estimates[t * self.actions + first..], self.actions);
                    by_width!(actions, WIDTH => panel::<S, WIDTH, N>(simd, pairs, regrets, numbers, &mut podiums[t..], kept));
                });
            }
            for octet in 0..(2 * count).min((rows.len() - seen).div_ceil(8)) {
                let (t, half) = (octet / 2, octet % 2);
                let (podium, lanes) = (&podiums[t][half], (rows.len() - seen).min(8));
                let (present, valid) = ((1 << lanes) - 1, valid[t][half] & ((1 << lanes) - 1));
                tile::write(&podium.numbers(screen.number_bits), &rows[seen..seen + lanes], out);
                let close = valid & !(podium.second - podium.best).simd_gt(self.margin).to_bitmask();
                let mut left = valid ^ present;
                if self.actions * from.columns <= FEW_CELLS {
                    left |= close;
                } else if close != 0 {
                    let reach = podium.best.saturating_add(self.margin + screen.number_bits);
                    for (marks, both) in
                        survivors.marks(self.actions).iter_mut().zip(&estimates[t * self.actions..])
                    {
                        *marks = u32x8::from_slice(simd, &both.0[8 * half..][..8]).simd_le(reach).to_bitmask()
                            as u8;
                    }
                    for_each_bit!(lane in close => match survivors.of(simd, lane) {
                        many if SURVIVOR_COST * many.len() > self.actions.max(64) => left |= 1 << lane,
                        few => {
                            rough.push(rows[seen + lane], few);
                            summed += few.len();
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
    fn round<S: Simd>(&self, simd: S, tallies: &[Tally<S>; 2], tile: &[Column], pairs: &mut [Pair]) {
        let mut scales = [f32x8::splat(simd, 1.0); 2];
        for half in 0..2 {
            let (largest, sum) = (f32x8::from_bits(tallies[half].worst), tallies[half].sum);
            scales[half] /= (largest * (1.0 / LARGEST_ENTRY)).max(sum * (1.0 / self.row_sum));
        }
        for (pair, [even, odd]) in pairs.iter_mut().zip(tile.as_chunks::<2>().0) {
            for half in 0..2 {
                let even = even[half].load(simd).mul_add(scales[half], ROUNDER);
                let odd = odd[half].load(simd).mul_add(scales[half], ROUNDER);
                (even.to_bits() & 0xFFFF | odd.to_bits() << 16).store_slice(&mut pair.0[8 * half..][..8]);
            }
        }
    }
}

/// One panel against `N` tiles, whose estimates are `stride` apart.
#[inline(always)]
fn panel<S: Simd, const WIDTH: usize, const N: usize>(
    simd: S,
    pairs: &[Pair],
    regrets: &[u32],
    (first, number_bits): (u32, u32),
    podiums: &mut [[Podium<S>; 2]],
    (estimates, stride): (&mut [Pair], usize),
) {
    let (regrets, mut sums) = (regrets.as_chunks::<WIDTH>().0, [[i32x16::splat(simd, 0); WIDTH]; N]);
    let mut last = &pairs[(N - 1) * regrets.len()..];
    if const { size_of::<S::f32s>() == 32 }
        && let Some(wide) = super::wide::integer_sums(bytemuck::cast_slice(last), regrets)
    {
        last = &[];
        for action in 0..WIDTH {
            sums[0][action] = i32x16::load_array(simd, wide[action]);
        }
    }
    for ((one, other), regrets) in pairs.iter().zip(last).zip(regrets) {
        if N > 1 {
            prefetch(regrets, AHEAD, 1);
        }
        for t in 0..N {
            let pair = u32x16::load_array_ref(simd, &[one, other][t].0).bitcast();
            for action in 0..WIDTH {
                sums[t][action] +=
                    simd.pairwise_dot_product_i16x32(pair, u32x16::splat(simd, regrets[action]).bitcast());
            }
        }
    }
    for t in 0..N {
        let (estimates, podiums) = (&mut estimates[t * stride..][..WIDTH], &mut podiums[t]);
        for action in 0..WIDTH {
            let sums: u32x16<S> = sums[t][action].bitcast();
            sums.store_array(&mut estimates[action].0);
            let (low, high) = (sums & !number_bits | (first + action as u32)).split();
            podiums[0].enter(low);
            podiums[1].enter(high);
        }
    }
}
