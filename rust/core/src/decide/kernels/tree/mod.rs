//! Costs from a tree: linear in the number of classes.
//!
//! Running sums over the columns give the probability under each node, and one pass down the tree gives
//! what each action gains on the first. The greatest gain wins.
//!
//! Bound, in units of the largest regret times the row's sum: a difference of two gains is off by `u`
//! and the noise for the rounding of the row, since no two regrets differ by more than 1. All else is in
//! `f64`. Its rounding, the fit of the tree, and the rule's rounding and ties come to under `1e-9`.

mod plan;
mod shape;

use fearless_simd::{f32x8, f64x8, prelude::*};
use plan::{Candidate, Plan};
use shape::{Shape, Step};

use super::open::Open;
use super::product::tile::{self, Column, TILE};
use super::regrets::Regrets;
use super::screen::{Screen, UNIT_ROUNDOFF};
use crate::decide::posteriors::Rows;
use crate::numeric::simd::{Octet, dispatch, for_each_bit};
use crate::{Real, Result};

/// The columns and actions from which this beats the dense kernels.
const SMALLEST: usize = 96;

/// A number for each of eight rows.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct Line([f64; 8]);

pub(super) struct Tree {
    screen: Screen,
    plan: Plan,
}

#[derive(Default)]
pub(super) struct Scratch {
    tile: Vec<Column>,
    sums: Sums,
    survivors: [Vec<u16>; 8],
}

/// For eight rows.
#[derive(Default)]
pub(super) struct Sums {
    /// The probability before each run, and the greatest in each.
    before: Vec<Line>,
    tops: Vec<Octet>,
    nodes: Vec<Line>,
}

#[inline(always)]
fn widened<S: Simd>(simd: S, values: &Octet) -> f64x8<S> {
    let (low, high) = simd.widen_f32x8(values.load(simd));
    low.combine(high)
}

impl Sums {
    #[inline(always)]
    fn after<S: Simd>(&self, simd: S, step: &Step, is_family: bool) -> f64x8<S> {
        let probability = if is_family {
            widened(simd, &self.tops[step.start as usize])
        } else {
            let end = f64x8::load_array_ref(simd, &self.before[step.end as usize].0);
            end - f64x8::load_array_ref(simd, &self.before[step.start as usize].0)
        };
        probability.mul_add(step.weight, f64x8::load_array_ref(simd, &self.nodes[step.parent as usize].0))
    }
}

impl Tree {
    pub fn new(regrets: &Regrets, screen: Screen) -> Result<Option<Self>> {
        if regrets.columns.min(regrets.actions) < SMALLEST {
            return Ok(None);
        }
        Ok(Shape::find(regrets)?.map(|shape| Self { screen, plan: Plan::new(shape) }))
    }

    pub fn decide<T: Real>(&self, from: &Rows<T>, out: &mut [u16], open: &mut Open, scratch: &mut Scratch) {
        dispatch!(simd => self.run(simd, from, out, open, scratch));
    }

    #[inline(always)]
    fn run<S: Simd, T: Real>(
        &self,
        simd: S,
        from: &Rows<T>,
        out: &mut [u16],
        open: &mut Open,
        Scratch { tile, sums, survivors }: &mut Scratch,
    ) {
        let (screen, plan) = (&self.screen, &self.plan);
        tile.resize(from.columns, Column::default());
        for first in (0..out.len()).step_by(TILE) {
            let rows: [usize; TILE] = std::array::from_fn(|lane| first + lane);
            let rows = &rows[..TILE.min(out.len() - first)];
            let tallies = tile::load(simd, from, rows, tile);
            for (half, rows) in rows.chunks(8).enumerate() {
                self.sum_up(simd, tile, half, sums, Some((from, rows[0] + TILE)));
                let total = f64x8::load_array_ref(simd, &sums.before[sums.tops.len()].0);
                let (best, second) = self.podium(simd, sums, total);
                let error = f64::from(1.01 * UNIT_ROUNDOFF + screen.noise) + 1e-9;
                let floor = best - total * error - (total + 1.0) * f64::from(screen.absolute);

                let present = (1 << rows.len()) - 1;
                let bounded = screen.bounded.lanes(&tallies[half]).to_bitmask() & present;
                let close = bounded & second.simd_ge(floor).to_bitmask();
                let gather = |at, lane: usize, lead, survivors: &mut Vec<u16>| {
                    self.gather(
                        at,
                        lead,
                        |column| tile[column][half].0[lane],
                        |run| sums.tops[run].0[lane],
                        survivors,
                    );
                };
                survivors.iter_mut().for_each(Vec::clear);
                for_each_bit!(lane in bounded ^ close => {
                    gather(usize::from(best[lane].to_bits() as u16), lane, best[lane] - floor[lane], &mut survivors[lane]);
                });
                for (at, candidate) in plan.candidates.iter().enumerate().take_while(|_| close != 0) {
                    let lead = gain(simd, candidate, at < plan.families, sums, total) - floor;
                    for_each_bit!(lane in close & lead.simd_ge(0.0).to_bitmask() => gather(at, lane, lead[lane], &mut survivors[lane]));
                }
                for_each_bit!(lane in bounded => match survivors[lane][..] {
                    [only] => out[rows[lane]] = only,
                    _ => open.contests.push(rows[lane], &survivors[lane]),
                });
                let valid = screen.valid.lanes(&tallies[half]).to_bitmask();
                for_each_bit!(lane in bounded & !valid => open.doubtful.push(rows[lane]));
                for_each_bit!(lane in bounded ^ present => open.rows.push(rows[lane]));
            }
        }
    }

    /// Every action's estimate for one tile, less what they all share. Returns the error of a difference
    /// of two, as a share of the row's sum. Rounding them to `f32` adds `2 u` to it.
    #[inline(always)]
    pub fn estimate<S: Simd>(
        &self,
        simd: S,
        tile: &[Column],
        sums: &mut Sums,
        estimates: &mut [Column],
    ) -> f32 {
        for half in 0..2 {
            self.sum_up::<S, f32>(simd, tile, half, sums, None);
            let total = f64x8::load_array_ref(simd, &sums.before[sums.tops.len()].0);
            for (at, Candidate { base, last, members }) in self.plan.candidates.iter().enumerate() {
                let (is_family, actions) = (at < self.plan.families, &self.plan.actions[members.clone()]);
                let shared = if is_family {
                    f64x8::load_array_ref(simd, &sums.nodes[last.parent as usize].0)
                } else {
                    sums.after(simd, last, false)
                };
                let shared = -total.mul_add(*base, shared);
                for (member, &action) in actions.iter().enumerate() {
                    let mut loss = shared;
                    if is_family {
                        let column = self.plan.run(last.start as usize)[member];
                        loss = widened(simd, &tile[column as usize][half]).mul_add(-last.weight, shared);
                    }
                    let (low, high) = loss.split();
                    estimates[usize::from(action)][half].store(simd.narrow_f64x4(low, high));
                }
            }
        }
        8.0 * UNIT_ROUNDOFF + 1.02 * self.screen.noise
    }

    /// Lists the actions of a candidate that are within `lead` of its best, for one row.
    #[inline(always)]
    fn gather(
        &self,
        at: usize,
        lead: f64,
        p: impl Fn(usize) -> f32,
        top: impl Fn(usize) -> f32,
        survivors: &mut Vec<u16>,
    ) {
        let Candidate { last, members, .. } = &self.plan.candidates[at];
        let actions = &self.plan.actions[members.clone()];
        if let [only] = *actions {
            return survivors.push(only);
        }
        let least = f64::from(top(last.start as usize)) - lead / last.weight;
        let within = self
            .plan
            .run(last.start as usize)
            .iter()
            .rev()
            .map(|&column| f64::from(p(column as usize)) >= least);
        for_each_bit!(member in within.fold(0, |bits, is| bits << 1 | u64::from(is)) => survivors.push(actions[member]));
    }

    /// Fills `sums` for one half of a tile. Meanwhile it asks for the eight rows `ahead`.
    #[inline(always)]
    fn sum_up<S: Simd, T: Real>(
        &self,
        simd: S,
        tile: &[Column],
        half: usize,
        sums: &mut Sums,
        ahead: Option<(&Rows<T>, usize)>,
    ) {
        sums.before.resize(self.plan.bounds.len(), Line::default());
        sums.tops.resize(self.plan.bounds.len() - 1, Octet::default());
        sums.nodes.resize(self.plan.nodes.len() + 1, Line::default());
        let (mut total, mut place) = (f64x8::splat(simd, 0.0), 0);
        for ((&end, before), top) in
            self.plan.bounds[1..].iter().zip(&mut sums.before[1..]).zip(&mut sums.tops)
        {
            let mut greatest = f32x8::splat(simd, 0.0);
            for &column in &self.plan.order[place..end as usize] {
                if let Some((from, row)) = ahead {
                    tile::prefetch_eight(from, row, place);
                }
                let p = &tile[column as usize][half];
                (total, greatest, place) = (total + widened(simd, p), greatest.max(p.load(simd)), place + 1);
            }
            total.store_array(&mut before.0);
            top.store(greatest);
        }
        for (node, step) in self.plan.nodes.iter().enumerate() {
            sums.after(simd, step, false).store_array(&mut sums.nodes[node + 1].0);
        }
    }

    /// The two greatest gains. A candidate's number replaces their last 16 bits, `1e-10` at most.
    #[inline(always)]
    fn podium<S: Simd>(&self, simd: S, sums: &Sums, total: f64x8<S>) -> (f64x8<S>, f64x8<S>) {
        let (mut best, mut second) = (f64x8::splat(simd, 0.0), f64x8::splat(simd, 0.0));
        for (at, candidate) in self.plan.candidates.iter().enumerate() {
            let gain = gain(simd, candidate, at < self.plan.families, sums, total);
            let key = f64x8::from_bits(gain.to_bits() & !0xFFFF | at as u64);
            (second, best) = (second.max(best.min(key)), best.max(key));
        }
        (best, second)
    }
}

/// With twice the row's total added, which makes it positive.
#[inline(always)]
fn gain<S: Simd>(simd: S, candidate: &Candidate, is_family: bool, sums: &Sums, total: f64x8<S>) -> f64x8<S> {
    total.mul_add(candidate.base + 2.0, sums.after(simd, &candidate.last, is_family))
}
