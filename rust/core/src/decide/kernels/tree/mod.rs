//! Costs from a tree: linear in the number of classes.
//!
//! Running sums over the columns give the probability under each node, and one pass down the tree gives
//! what each action gains on the first. The greatest gain wins.
//!
//! Bound, in units of the largest regret times the row's sum: a difference of two gains is off by `u`
//! and the noise for the rounding of the row, since no two regrets differ by more than 1. All else is in
//! `f64`. Its rounding, the fit of the tree, and the rule's rounding and ties come to under `1e-9`.

mod shape;

use fearless_simd::{f64x4, f64x8, prelude::*};
use shape::{Shape, Step};

use super::open::Open;
use super::product::tile::{self, Column, TILE};
use super::regrets::Regrets;
use super::screen::{Screen, UNIT_ROUNDOFF};
use crate::simd::{dispatch, for_each_bit};
use crate::{Float, Posteriors, Result};

/// The columns and actions from which this beats the dense kernels.
const SMALLEST: usize = 64;

/// A number for each of eight rows.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct Line([f64; 8]);

pub(super) struct Tree {
    screen: Screen,
    shape: Shape,
}

#[derive(Default)]
pub(super) struct Scratch {
    tile: Vec<Column>,
    sums: Sums,
    survivors: [Vec<u16>; 8],
}

#[derive(Default)]
struct Sums {
    /// The probability before each place in the order of the columns.
    before: Vec<Line>,
    nodes: Vec<Line>,
}

impl Sums {
    #[inline(always)]
    fn after<S: Simd>(&self, simd: S, step: &Step) -> f64x8<S> {
        let end = f64x8::load_array_ref(simd, &self.before[step.end as usize].0);
        let start = f64x8::load_array_ref(simd, &self.before[step.start as usize].0);
        (end - start).mul_add(step.weight, f64x8::load_array_ref(simd, &self.nodes[step.parent as usize].0))
    }
}

impl Tree {
    pub fn new(regrets: &Regrets, screen: Screen) -> Result<Option<Self>> {
        if regrets.columns.min(regrets.actions) < SMALLEST {
            return Ok(None);
        }
        Ok(Shape::find(regrets)?.map(|shape| Self { screen, shape }))
    }

    pub fn decide<T: Float>(
        &self,
        from: &Posteriors<T>,
        out: &mut [u16],
        open: &mut Open,
        scratch: &mut Scratch,
    ) {
        dispatch!(simd => self.run(simd, from, out, open, scratch));
    }

    #[inline(always)]
    fn run<S: Simd, T: Float>(
        &self,
        simd: S,
        from: &Posteriors<T>,
        out: &mut [u16],
        open: &mut Open,
        Scratch { tile, sums, survivors }: &mut Scratch,
    ) {
        let screen = &self.screen;
        tile.resize(from.columns, Column::default());
        sums.before.resize(from.columns + 1, Line::default());
        sums.nodes.resize(self.shape.nodes.len() + 1, Line::default());
        for first in (0..out.len()).step_by(TILE) {
            let rows: [usize; TILE] = std::array::from_fn(|lane| first + lane);
            let rows = &rows[..TILE.min(out.len() - first)];
            let tallies = tile::load(simd, from, rows, tile);
            for (half, rows) in rows.chunks(8).enumerate() {
                let total = self.sum_up(simd, tile, half, sums, (from, rows[0] + TILE));
                let (winners, floor, separated) = self.podium(simd, sums, total);
                tile::write(&winners, rows, out);
                let valid = screen.valid.lanes(&tallies[half]).to_bitmask();
                let left = !(separated & valid) & ((1 << rows.len()) - 1);
                let close = left & screen.bounded.lanes(&tallies[half]).to_bitmask();
                for_each_bit!(lane in left ^ close => open.rows.push(rows[lane]));
                for_each_bit!(lane in close & !valid => open.doubtful.push(rows[lane]));
                if close != 0 {
                    for_each_bit!(lane in close => survivors[lane].clear());
                    for ((base, last), action) in self.shape.actions.iter().zip(0..) {
                        let within = total.mul_add(*base, sums.after(simd, last)).simd_ge(floor).to_bitmask();
                        for_each_bit!(lane in within & close => survivors[lane].push(action));
                    }
                    for_each_bit!(lane in close => open.contests.push(rows[lane], &survivors[lane]));
                }
            }
        }
    }

    /// Fills `sums` for one half of a tile, and returns the rows' totals. Meanwhile it asks for the eight
    /// rows from `ahead`.
    #[inline(always)]
    fn sum_up<S: Simd, T: Float>(
        &self,
        simd: S,
        tile: &[Column],
        half: usize,
        sums: &mut Sums,
        (from, ahead): (&Posteriors<T>, usize),
    ) -> f64x8<S> {
        let mut total = f64x8::splat(simd, 0.0);
        for (place, (&column, before)) in self.shape.order.iter().zip(&mut sums.before[1..]).enumerate() {
            tile::prefetch_eight(from, ahead, place);
            let (low, high): (f64x4<S>, _) = simd.widen_f32x8(tile[column as usize][half].load(simd));
            total += low.combine(high);
            total.store_array(&mut before.0);
        }
        for (node, step) in self.shape.nodes.iter().enumerate() {
            sums.after(simd, step).store_array(&mut sums.nodes[node + 1].0);
        }
        total
    }

    /// The best actions, the least gains that could tie with theirs, and the lanes where no other does.
    #[inline(always)]
    fn podium<S: Simd>(&self, simd: S, sums: &Sums, total: f64x8<S>) -> ([u16; 8], f64x8<S>, u64) {
        // Gains are made positive and an action's number replaces their last 16 bits, 1e-10 at most.
        let (mut best, mut second) = (f64x8::splat(simd, 0.0), f64x8::splat(simd, 0.0));
        for ((base, last), action) in self.shape.actions.iter().zip(0u64..) {
            let gain = total.mul_add(base + 2.0, sums.after(simd, last));
            let key = f64x8::from_bits(gain.to_bits() & !0xFFFF | action);
            (second, best) = (second.max(best.min(key)), best.max(key));
        }
        let error = f64::from(1.01 * UNIT_ROUNDOFF + self.screen.noise) + 1e-9;
        let floor = best - total * error - (total + 1.0) * f64::from(self.screen.absolute);
        let mut winners = [0; 8];
        for lane in 0..8 {
            winners[lane] = best[lane].to_bits() as u16;
        }
        (winners, floor - total * 2.0, second.simd_lt(floor).to_bitmask())
    }
}
