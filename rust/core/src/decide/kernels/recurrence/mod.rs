//! Tables that follow a rule, with exceptions: each action's expected regret is a few multiply-adds on running
//! sums of the row and on the actions before it. Sixteen rows go at once, in `f64`.
//!
//! Bound: the plan knows how far its rows are from the table's, and how its own rounding grows. That error is
//! absolute, and so is that of an action's number in an estimate's last 14 bits. The rows' noise and their
//! rounding to `f32`, if they were wider, are relative, since no regret is negative. So are the rule's own
//! rounding and its margin for ties, which come to under `1e-10`. `TINY` is as in [`super::screen`].

mod plan;

use fearless_simd::{f32x8, f64x8, prelude::*};
use plan::{Plan, TERMS};

use super::chain::Origin;
use super::open::{Contests, Open, SURVIVOR_COST, Survivors};
use super::product::tile::{self, Ahead, Column, TILE};
use super::regrets::Regrets;
use super::screen::{Screen, Tally, UNIT_ROUNDOFF, WideTally};
use crate::Real;
use crate::decide::posteriors::{Layout, Rows};
use crate::numeric::simd::{Line, dispatch_widest, for_each_bit};

const NUMBER_BITS: u64 = crate::MAX_LABELS as u64 - 1;
/// A subnormal key would lose its number in a process that treats such floats as 0, as PyTorch can set.
const LEAST_KEY: f64 = 1e-200;

/// A number for each row of a tile.
type Slot = [Line; 2];

pub(super) struct Recurrence {
    screen: Screen,
    actions: usize,
    plan: Plan,
}

#[derive(Default)]
pub(super) struct Scratch {
    tile: Vec<Column>,
    slots: Vec<Slot>,
    survivors: Survivors,
    rows: Vec<usize>,
}

#[inline(always)]
fn widened<S: Simd>(values: f32x8<S>) -> f64x8<S> {
    let (low, high) = values.simd.widen_f32x8(values);
    low.combine(high)
}

#[inline(always)]
fn add_to_sums<S: Simd>(p: [f32x8<S>; 2], weight: f64, sums: &mut [f64x8<S>; 2], slot: &mut Slot) {
    for half in 0..2 {
        sums[half] = widened(p[half]).mul_add(weight, sums[half]);
        sums[half].store_array(&mut slot[half].0);
    }
}

impl Recurrence {
    pub fn new(regrets: &Regrets, screen: Screen) -> Option<Self> {
        Plan::new(regrets).map(|plan| Self { screen, actions: regrets.actions, plan })
    }

    /// What two estimates may be off by together, for each unit of the row's sum.
    pub fn absolute(&self) -> f64 {
        2.02 * (self.plan.error + (NUMBER_BITS + 1) as f64 * f64::EPSILON)
    }

    /// Screens the rows about which nothing is known. What a rough plan cannot settle goes to `rough`.
    pub fn decide<T: Real>(
        &self,
        (from, origin): (&Rows<T>, Origin),
        out: &mut [u16],
        (open, rough): (&mut Open, &mut Contests),
        Scratch { tile, slots, survivors, rows }: &mut Scratch,
    ) {
        let screen = self.screen;
        let relative = 1.0
            + 2.05 * (f64::from(screen.noise + if origin.is_exact { 0.0 } else { UNIT_ROUNDOFF }) + 1e-10);
        let absolute = self.absolute() + f64::from(screen.absolute);
        std::mem::swap(rows, &mut open.rows);
        open.rows.clear();
        tile.resize(from.columns, Column::default());
        slots.resize(self.actions + tile.len(), Slot::default());
        dispatch_widest!(simd => for rows in rows.chunks(TILE) {
            let tallies = if from.layout == Layout::ColumnMajor && rows.get(TILE - 1) == Some(&(rows[0] + TILE - 1)) {
                self.sum_columns(simd, from, rows[0], slots)
            } else {
                let tallies = tile::load(simd, from, rows, tile);
                self.sum_tile(simd, tile, slots);
                tallies
            };
            let podiums = self.run(simd, slots, origin.ahead.at(rows[0]));
            for (half, rows) in rows.chunks(8).enumerate() {
                let (tally, [best, second]) = (&tallies[half], podiums[half]);
                let (mut numbers, bits) = ([0; 8], best.to_bits() & NUMBER_BITS);
                for lane in 0..8 {
                    numbers[lane] = bits[lane] as u16;
                }
                tile::write(&numbers, rows, out);
                let reach = best.mul_add(relative, widened(tally.sum).mul_add(absolute, f64::from(screen.absolute)));
                let (present, valid) = ((1 << rows.len()) - 1, screen.valid.lanes(tally).to_bitmask());
                let close = !second.simd_gt(reach).to_bitmask();
                if (close | !valid) & present == 0 {
                    continue;
                }
                let bounded = screen.bounded.lanes(tally).to_bitmask() & present;
                for (marks, slot) in survivors.marks(self.actions).iter_mut().zip(&*slots) {
                    *marks = f64x8::load_array_ref(simd, &slot[half].0).simd_le(reach).to_bitmask() as u8;
                }
                let mut left = present ^ bounded;
                for_each_bit!(lane in close & bounded => match survivors.of(simd, lane) {
                    any if !self.plan.is_rough => open.contests.push(rows[lane], any),
                    few if SURVIVOR_COST * few.len() <= self.actions => rough.push(rows[lane], few),
                    _ => left |= 1 << lane,
                });
                for_each_bit!(lane in left => open.rows.push(rows[lane]));
                for_each_bit!(lane in bounded & !valid => open.doubtful.push(rows[lane]));
            }
        });
    }

    /// Every action's estimate for one tile, rounded to `f32`.
    #[inline(always)]
    pub fn estimate<S: Simd>(
        &self,
        simd: S,
        tile: &[Column],
        scratch: &mut Scratch,
        estimates: &mut [Column],
    ) {
        scratch.slots.resize(self.actions + tile.len(), Slot::default());
        self.sum_tile(simd, tile, &mut scratch.slots);
        self.run(simd, &mut scratch.slots, Ahead::default());
        for (estimate, slot) in estimates.iter_mut().zip(&scratch.slots) {
            for half in 0..2 {
                let (low, high) = f64x8::load_array_ref(simd, &slot[half].0).max(0.0).split();
                estimate[half].store(simd.narrow_f64x4(low, high));
            }
        }
    }

    /// Fills the slots of the running sums.
    #[inline(always)]
    fn sum_tile<S: Simd>(&self, simd: S, tile: &[Column], slots: &mut [Slot]) {
        let mut sums = [f64x8::splat(simd, 0.0); 2];
        for (slot, &(column, weight)) in slots[self.actions..].iter_mut().zip(&self.plan.columns) {
            add_to_sums([tile[column][0].load(simd), tile[column][1].load(simd)], weight, &mut sums, slot);
        }
    }

    /// The same for the sixteen column-major rows from `row` on, which need no tile.
    #[inline(always)]
    fn sum_columns<S: Simd, T: Real>(
        &self,
        simd: S,
        from: &Rows<T>,
        row: usize,
        slots: &mut [Slot],
    ) -> [Tally<S>; 2] {
        let (mut sums, mut tally) = ([f64x8::splat(simd, 0.0); 2], WideTally::new(simd));
        for (slot, &(column, weight)) in slots[self.actions..].iter_mut().zip(&self.plan.columns) {
            let values = &from.data[column * from.stride + row..][..TILE];
            let p = tally.admit(T::octet(simd, values).combine(T::octet(simd, &values[8..])));
            add_to_sums(p.split().into(), weight, &mut sums, slot);
        }
        tally.halves()
    }

    /// Fills the actions' slots. Returns, for each half of the tile, the two least estimates with their actions'
    /// numbers. Meanwhile it asks for the rows `ahead`.
    #[inline(always)]
    fn run<S: Simd>(&self, simd: S, slots: &mut [Slot], mut ahead: Ahead) -> [[f64x8<S>; 2]; 2] {
        let mut podiums = [[f64x8::splat(simd, f64::INFINITY); 2]; 2];
        let (mut sums, mut lines) = ([f64x8::splat(simd, 0.0); 2], self.plan.columns.len());
        for step in &self.plan.steps {
            if lines > 0 {
                lines -= 1;
                ahead.prefetch_next();
            }
            let mut added = sums;
            for term in 0..TERMS {
                let (source, factor) = (&slots[step.sources[term] as usize], step.factors[term]);
                for half in 0..2 {
                    let value = f64x8::load_array_ref(simd, &source[half].0);
                    added[half] = if term == 0 { value * factor } else { value.mul_add(factor, added[half]) };
                }
            }
            // The one operation that waits on the last step.
            sums = [sums[0].mul_add(step.carried, added[0]), sums[1].mul_add(step.carried, added[1])];
            if step.is_last {
                let slot = &mut slots[step.action as usize];
                for half in 0..2 {
                    sums[half].store_array(&mut slot[half].0);
                    let (key, [best, second]) = (
                        f64x8::from_bits(sums[half].max(LEAST_KEY).to_bits() & !NUMBER_BITS | step.action),
                        podiums[half],
                    );
                    podiums[half] = [best.min(key), second.min(best.max(key))];
                }
            }
        }
        podiums
    }
}
