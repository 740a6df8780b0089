//! A few dozen classes: the `f32` product with nothing around it. Rows are taken as they come, and the close
//! ones are left to the rule.
//!
//! The error bound is that of [`super::screen`].

use fearless_simd::{f32x16, prelude::*, u32x16};

use super::open::Open;
use super::product::dense::FEWEST_CELLS;
use super::product::tile::{self, Ahead, Column, TILE};
use super::regrets::Regrets;
use super::screen::{Podium, Screen, Tally};
use crate::Real;
use crate::decide::posteriors::Rows;
use crate::numeric::simd::{Destination, dispatch_vectors, for_each_bit};

/// With more, the integer product is quicker.
const MOST_COLUMNS: usize = 32;
const MOST_ACTIONS: usize = 40;
/// Actions that are summed at once.
const PANEL: usize = 4;

pub(super) struct Medium {
    screen: Screen,
    /// Panel after panel, and column after column. Spare actions cost more than any other.
    regrets: Vec<[f32; PANEL]>,
}

#[repr(align(64))]
struct Tiles([[Column; MOST_COLUMNS]; 2]);

impl Medium {
    pub fn new(regrets: &Regrets, screen: Screen) -> Option<Self> {
        let (actions, columns) = (regrets.actions, regrets.columns);
        let regret =
            |action, column| if action < actions { screen.scaled(regrets.get(action, column)) } else { 2.0 };
        let cells = |at: usize| std::array::from_fn(|i| regret(at / columns * PANEL + i, at % columns));
        ((4..=MOST_COLUMNS).contains(&columns) && actions <= MOST_ACTIONS)
            .then(|| Self { screen, regrets: (0..actions.div_ceil(PANEL) * columns).map(cells).collect() })
    }

    /// Screens the leading rows and returns their number. Those it cannot settle go to `open`.
    pub fn decide<T: Real>(
        &self,
        from: &Rows<T>,
        out: &mut [u16],
        open: &mut Open,
        (ahead, destination): (Ahead, Destination),
    ) -> usize {
        dispatch_vectors!(widest if true, simd => Some(self.by_width(simd, from, out, open, (ahead, destination)))).unwrap_or(0)
    }

    /// Eight sums hide the latency of two multipliers. With AVX-512 that takes two tiles abreast.
    #[inline(always)]
    fn by_width<S: Simd, T: Real>(
        &self,
        simd: S,
        from: &Rows<T>,
        out: &mut [u16],
        open: &mut Open,
        memory: (Ahead, Destination),
    ) -> usize {
        match const { size_of::<S::f32s>() == 64 } {
            true => self.run::<S, T, 2>(simd, from, out, open, memory),
            false => self.run::<S, T, 1>(simd, from, out, open, memory),
        }
    }

    #[inline(always)]
    fn run<S: Simd, T: Real, const N: usize>(
        &self,
        simd: S,
        from: &Rows<T>,
        out: &mut [u16],
        open: &mut Open,
        (ahead, destination): (Ahead, Destination),
    ) -> usize {
        let (screen, columns, mut row) = (self.screen, from.columns.min(MOST_COLUMNS), 0);
        let Tiles(tiles) = &mut Tiles(Default::default());
        for out in out.chunks_exact_mut(N * TILE) {
            let mut tallies = [[Tally::new(simd); 2]; N];
            for t in 0..N {
                tallies[t] = tile::load_consecutive(
                    simd,
                    from,
                    row + t * TILE,
                    &mut tiles[t][..columns],
                    ahead.at(row + t * TILE),
                );
            }
            let (mut best, mut second) =
                ([u32x16::splat(simd, u32::MAX); N], [u32x16::splat(simd, u32::MAX); N]);
            let (mut number, mut rest) = (u32x16::splat(simd, 0), &self.regrets[..]);
            while let Some(regrets) = rest.split_off(..columns) {
                let mut sums = [[f32x16::splat(simd, 0.0); N]; PANEL];
                for (column, regrets) in regrets.iter().enumerate() {
                    for t in 0..N {
                        let p = f32x16::from_slice(simd, bytemuck::cast_slice(&tiles[t][column]));
                        for action in 0..PANEL {
                            sums[action][t] = p.mul_add(regrets[action], sums[action][t]);
                        }
                    }
                }
                for sums in sums {
                    for t in 0..N {
                        let key = sums[t].to_bits() & !screen.number_bits | number;
                        (best[t], second[t]) = (best[t].min(key), second[t].min(best[t].max(key)));
                    }
                    number += 1;
                }
            }
            let (out, mut valid, mut settled) = (out.as_chunks_mut::<8>().0, 0, 0);
            for t in 0..N {
                let (best, second): ([_; 2], [_; 2]) = (best[t].split().into(), second[t].split().into());
                for half in 0..2 {
                    let (podium, tally) =
                        (Podium { best: best[half], second: second[half] }, &tallies[t][half]);
                    destination.prefetch(row + 8 * (2 * t + half));
                    out[2 * t + half] = podium.numbers(screen.number_bits);
                    valid |= screen.valid.lanes(tally).to_bitmask() << (8 * (2 * t + half));
                    settled |= screen.separated(&podium, tally.sum).to_bitmask() << (8 * (2 * t + half));
                }
            }
            let left = (valid & settled) ^ ((1 << (N * TILE)) - 1);
            let close = if PANEL * self.regrets.len() > FEWEST_CELLS { left & valid } else { 0 };
            for_each_bit!(lane in left ^ close => open.rows.push(row + lane));
            for_each_bit!(lane in close => open.contests.push(row + lane, &[]));
            row += N * TILE;
        }
        row
    }
}
