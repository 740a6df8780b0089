//! Confident rows: most actions are ruled out by a row's large probabilities.
//!
//! No regret is negative, so the sum over some of the columns is a lower bound on `E`. Ever smaller
//! probabilities join the bound until few actions are left, and only those are summed in full. The bound
//! reads regrets of eight bits, so that their table stays in the cache.
//!
//! Bound: regrets, probabilities and their products are all rounded down, so an action whose bound is
//! beyond [`Screen::reach`] of some full sum cannot be tied. No scaled regret is above 1, so the action
//! with no regret on the top column costs at most the rest of the row. That is a difference of two sums,
//! each within `k u` of the row's, which `reach` of the row's sum covers.

use fearless_simd::{f32x8, prelude::*, u16x16};

use super::dots::Dots;
use super::row::{Row, Verdict, dot};
use crate::Result;
use crate::decide::kernels::regrets::Regrets;
use crate::decide::kernels::screen::Screen;
use crate::numeric::simd::{Octet, for_each_bit, multiply_high, prefetch};
use crate::runtime::memory::filled;

/// The least probability in the bound at each stage, as a multiple of the row's mean.
const STAGES: [f32; 5] = [10.0, 2.5, 0.6, 0.15, 0.04];
/// A row is not tried if what is under this multiple of its mean comes to more than `MOST_TAIL` times
/// its norm, which is about the spread of the bounds.
const TAIL: f32 = 0.6;
const MOST_TAIL: f32 = 0.8;
/// One full sum takes as long as so many columns of the bound.
const SURVIVOR_COST: usize = 8;
/// What a row's probabilities sum to in the bound. It leaves room for the rounding of that sum.
const WHOLE: f32 = 64_000.0;
const LEVELS: f32 = 255.0;
/// Actions whose bounds are summed at once, in registers.
const STRIP: usize = 128;

/// Sixteen numbers. In the table, their high bytes are sixteen actions and their low bytes the next.
#[derive(Clone, Copy, Default)]
#[repr(align(32))]
struct Halves([u16; 16]);

pub(super) struct Peaked {
    actions: usize,
    dots: Dots,
    /// Column after column.
    table: Vec<[Halves; STRIP / 32]>,
    /// The scaled regret that gets the highest level. Those above it, which forbid an action, do too.
    cap: f32,
    /// For each column, an action with no regret on it, and the least regret of the others.
    favourites: Vec<(u16, f32)>,
}

#[derive(Default)]
pub(super) struct Scratch {
    bounds: Vec<[Halves; STRIP / 16]>,
    /// Where each new column starts in the table, and its probability.
    columns: Vec<(u32, u16)>,
}

impl Peaked {
    pub fn new(regrets: &Regrets, screen: &Screen, dots: &Dots) -> Result<Self> {
        let (actions, columns, strips) = (regrets.actions, regrets.columns, regrets.actions.div_ceil(STRIP));
        let mut sample: Vec<f32> =
            (0..997).map(|at| screen.scaled(regrets.get(at % actions, at * 31 % columns))).collect();
        sample.sort_by(f32::total_cmp);
        let cap = Some(4.0 * sample[900]).filter(|cap| (1e-12..1.0).contains(cap)).unwrap_or(1.0);
        let mut table = filled(columns * strips, [Halves::default(); STRIP / 32])?;
        let mut favourites = vec![(u16::MAX, f32::INFINITY); columns];
        for action in 0..actions {
            for (column, (&regret, favourite)) in regrets.row(action).iter().zip(&mut favourites).enumerate()
            {
                let regret = screen.scaled(regret);
                let level = (regret / cap * LEVELS).min(LEVELS) as u16;
                let lane = &mut table[column * strips + action / STRIP][action % STRIP / 32].0[action % 16];
                *lane |= if action % 32 < 16 { level << 8 } else { level };
                if regret == 0.0 && favourite.0 == u16::MAX {
                    favourite.0 = action as u16;
                } else {
                    favourite.1 = favourite.1.min(regret);
                }
            }
        }
        Ok(Self { actions, dots: dots.clone(), table, cap, favourites })
    }

    #[inline(always)]
    pub fn search<S: Simd>(
        &self,
        simd: S,
        screen: &Screen,
        row: &Row,
        survivors: &mut Vec<u16>,
        (scratch, sums): (&mut Scratch, &mut Vec<[f32; 4]>),
    ) -> Verdict {
        let mean = row.sum / (8 * row.p.len()) as f32;
        // A negative entry hides the top one.
        if row.top < STAGES[0] * mean {
            return Verdict::Unknown;
        }
        // The top column alone often settles a row, with no pass over the actions.
        if 2.0 * row.top > row.sum {
            let (favourite, runner_up) = self.favourites[first_at_least(simd, row.p, row.top)];
            if row.top * runner_up > screen.reach(screen.reach(row.sum, row.sum) - row.top, row.sum) {
                return Verdict::Decided(favourite);
            }
        }
        if is_diffuse(simd, row.p, TAIL * mean) {
            return Verdict::Unknown;
        }

        let (strips, scale) = (self.actions.div_ceil(STRIP), WHOLE / row.sum);
        scratch.bounds.clear();
        scratch.bounds.resize(strips, Default::default());
        for padding in self.actions..STRIP * strips {
            scratch.bounds[strips - 1][padding % STRIP / 16].0[padding % 16] = u16::MAX;
        }
        let (mut ceiling, mut added, mut summed, mut upper) = (f32::INFINITY, 0, usize::MAX, f32::INFINITY);
        for floor in STAGES {
            scratch.columns.clear();
            for (chunk, p) in row.p.chunks(8).enumerate() {
                for_each_bit!(at in between(simd, p, floor * mean, ceiling) => {
                    prefetch(&self.table, (64 * chunk + at) * strips, strips.min(4));
                    scratch.columns.push((((64 * chunk + at) * strips) as u32, (p[at / 8].0[at % 8] * scale) as u16));
                });
            }
            (ceiling, added) = (floor * mean, added + scratch.columns.len());
            if added > 5 * row.p.len() {
                break;
            }
            self.add_columns(simd, scratch);
            let promising = least_bound(simd, scratch.bounds.as_flattened());
            if promising != summed {
                (summed, upper) =
                    (promising, upper.min(dot(simd, row.p, self.dots.regrets(promising, row.p.len()))));
            }
            let reach = screen.reach(upper, row.sum) * scale / self.cap * (LEVELS / 256.0) * 1.0001 + 1.0;
            let reach = (reach as u16).min(u16::MAX - 1);
            // The next stage would about triple the columns, and halve the survivors.
            let is_last = floor == STAGES[STAGES.len() - 1] || 3 * added > 5 * row.p.len();
            let count = count_within(simd, scratch.bounds.as_flattened(), reach);
            if SURVIVOR_COST * count
                <= if is_last { self.actions / 2 } else { 24 + 3 * added }.min(self.actions / 2)
            {
                list_within(simd, scratch.bounds.as_flattened(), reach, survivors);
                if survivors.len() > 1 {
                    self.dots.keep_cheapest(simd, row, survivors, sums);
                }
                return Verdict::among(survivors);
            }
        }
        Verdict::Failed
    }

    #[inline(always)]
    fn add_columns<S: Simd>(&self, simd: S, Scratch { bounds, columns }: &mut Scratch) {
        for (strip, bounds) in bounds.iter_mut().enumerate() {
            let mut sums = [u16x16::splat(simd, 0); STRIP / 16];
            for &(start, p) in &*columns {
                let p = u16x16::splat(simd, p);
                prefetch(&self.table, start as usize + strip + 4, 1);
                for (at, levels) in self.table[start as usize + strip].iter().enumerate() {
                    let levels = u16x16::load_array_ref(simd, &levels.0);
                    sums[2 * at] += multiply_high(simd, levels & 0xFF00, p);
                    sums[2 * at + 1] += multiply_high(simd, levels << 8, p);
                }
            }
            for (bound, sum) in bounds.iter_mut().zip(sums) {
                (u16x16::load_array_ref(simd, &bound.0) + sum).store_array(&mut bound.0);
            }
        }
    }
}

#[inline(always)]
fn is_diffuse<S: Simd>(simd: S, row: &[Octet], tail_below: f32) -> bool {
    let zero = f32x8::splat(simd, 0.0);
    let (mut tails, mut squares) = ([zero; 4], [zero; 4]);
    for four in row.as_chunks::<4>().0 {
        for i in 0..4 {
            let p = four[i].load(simd);
            tails[i] += p.simd_lt(tail_below).select(p, zero);
            squares[i] = p.mul_add(p, squares[i]);
        }
    }
    let tail = (tails[0] + tails[1] + tails[2] + tails[3]).reduce_sum();
    tail > MOST_TAIL * (squares[0] + squares[1] + squares[2] + squares[3]).reduce_sum().sqrt()
}

/// One bit for each of up to 64 values, set where `low <= value < high`.
#[inline(always)]
fn between<S: Simd>(simd: S, values: &[Octet], low: f32, high: f32) -> u64 {
    let mut bits = 0;
    for values in values.iter().rev() {
        bits = bits << 8 | (values.load(simd).simd_ge(low) & values.load(simd).simd_lt(high)).to_bitmask();
    }
    bits
}

#[inline(always)]
fn first_at_least<S: Simd>(simd: S, row: &[Octet], least: f32) -> usize {
    for (octet, p) in row.iter().enumerate() {
        if let bits @ 1.. = p.load(simd).simd_ge(least).to_bitmask() {
            return 8 * octet + bits.trailing_zeros() as usize;
        }
    }
    unreachable!("some entry is the top one")
}

#[inline(always)]
fn least_bound<S: Simd>(simd: S, bounds: &[Halves]) -> usize {
    let mut least = u16x16::splat(simd, u16::MAX);
    for bounds in bounds {
        least = least.min(u16x16::load_array_ref(simd, &bounds.0));
    }
    let least = least.reduce_min();
    for (at, bounds) in bounds.iter().enumerate() {
        let found = u16x16::load_array_ref(simd, &bounds.0).simd_eq(least);
        if found.any_true() {
            return 16 * at + found.to_bitmask().trailing_zeros() as usize;
        }
    }
    unreachable!("some bound is the least")
}

#[inline(always)]
fn count_within<S: Simd>(simd: S, bounds: &[Halves], reach: u16) -> usize {
    let (mut count, one) = (u16x16::splat(simd, 0), u16x16::splat(simd, 1));
    for bounds in bounds {
        count +=
            u16x16::splat(simd, reach + 1).saturating_sub(u16x16::load_array_ref(simd, &bounds.0)).min(one);
    }
    count.reduce_sum().into()
}

#[inline(always)]
fn list_within<S: Simd>(simd: S, bounds: &[Halves], reach: u16, actions: &mut Vec<u16>) {
    for (chunk, bounds) in bounds.as_chunks::<4>().0.iter().enumerate() {
        let mut bits = 0;
        for bounds in bounds.iter().rev() {
            bits = bits << 16 | u16x16::load_array_ref(simd, &bounds.0).simd_le(reach).to_bitmask();
        }
        for_each_bit!(at in bits => actions.push((64 * chunk + at) as u16));
    }
}
