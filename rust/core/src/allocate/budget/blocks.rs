//! The cheapest assignment at one price for the budget, and sums over it, four rows at a time.

use bytemuck::{Pod, Zeroable};
use fearless_simd::{f64x4, prelude::*};

use super::super::problem::Problem;
use super::{Knapsack, Sum};
use crate::Result;
use crate::memory::{collect, reserve, with_room, zeroed};
use crate::simd::dispatch;
use crate::threads::poll_at;

/// Keeps the differences of priced costs finite.
const DEAREST: f64 = 1e305;

/// What four rows cost and use in one sink each. Rows past the last cost and use nothing.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Places {
    cost: [f64; 4],
    used: [f64; 4],
}

pub(super) struct Assignment {
    places: Vec<Places>,
    sinks: Vec<[u16; 4]>,
    /// By sink.
    pub prices: Vec<f64>,
    pub spent: Sum,
}

/// From one assignment to another.
pub(super) struct Change {
    pub saved: f64,
    pub used: f64,
    /// The priced cost of the rows that move, before and after, to which rounding is proportional.
    pub size: f64,
}

impl Assignment {
    pub fn sinks(self, rows: usize) -> Vec<u16> {
        let mut sinks = self.sinks.into_flattened();
        sinks.truncate(rows);
        sinks
    }

    /// Rows are subtracted first, so that a vast term that both share swallows nothing.
    pub fn change_to(&self, other: &Self, price: f64) -> Change {
        dispatch!(simd => {
            let zero = f64x4::splat(simd, 0.0);
            let (mut saved, mut used, mut size) = (Sum::of(zero), Sum::of(zero), zero);
            for (from, to) in self.places.iter().zip(&other.places) {
                let (from, to) = (from.load(simd), to.load(simd));
                (saved, used) = (saved.plus(from.0 - to.0), used.plus(to.1 - from.1));
                let stays = from.0.simd_eq(to.0) & from.1.simd_eq(to.1);
                size += stays.select(zero, from.0 + to.0 + (from.1 + to.1) * price);
            }
            let [a, b, c, d] = *size;
            let total = |lanes| Sum::default().plus_lanes(lanes).value();
            Change { saved: total(saved), used: total(used), size: (a + b) + (c + d) }
        })
    }
}

impl Places {
    #[inline(always)]
    fn load<S: Simd>(&self, simd: S) -> (f64x4<S>, f64x4<S>) {
        (f64x4::load_array_ref(simd, &self.cost), f64x4::load_array_ref(simd, &self.used))
    }
}

impl Sum {
    #[inline(always)]
    fn plus_lanes<S: Simd>(self, lanes: Sum<f64x4<S>>) -> Self {
        let (sum, [a, b, c, d]) = (lanes.rounded.iter().fold(self, |sum, &lane| sum.plus(lane)), *lanes.lost);
        Self { lost: sum.lost + ((a + b) + (c + d)), ..sum }
    }
}

pub(super) struct Blocks<'a> {
    rows: &'a Knapsack,
    /// For each four rows, every sink in turn.
    places: Vec<Places>,
}

/// What a unit of cost and a unit of use count for. At an infinite price, only the use counts.
#[derive(Clone, Copy)]
struct Weights(f64, f64);

impl Weights {
    #[inline(always)]
    fn of(self, cost: f64, used: f64) -> f64 {
        (cost * self.0 + used * self.1).min(DEAREST)
    }
}

impl<'a> Blocks<'a> {
    pub fn new(rows: &'a Knapsack) -> Result<Self> {
        let mut places = zeroed::<Places>(rows.rows().div_ceil(4) * rows.problem.sinks())?;
        by_width!(rows.problem.sinks(), width => for row in 0..rows.rows() {
            let (costs, uses) = rows.row(row, width);
            for (sink, places) in places[row / 4 * width..][..width].iter_mut().enumerate() {
                (places.cost[row % 4], places.used[row % 4]) = (costs[sink], uses[sink]);
            }
            poll_at(row)?;
        });
        Ok(Self { rows, places })
    }

    pub fn blank(&self) -> Result<Assignment> {
        let (blocks, prices) = (self.rows.rows().div_ceil(4), vec![0.0; self.rows.problem.sinks()]);
        Ok(Assignment { places: zeroed(blocks)?, sinks: zeroed(blocks)?, prices, spent: Sum::default() })
    }

    pub fn assignment(&self, price: f64) -> Result<Assignment> {
        let mut out = self.blank()?;
        self.assign(price, &mut out).map(|()| out)
    }

    /// At no price, ties go as the rule has them, and otherwise to the first sink.
    pub fn assign(&self, price: f64, out: &mut Assignment) -> Result<()> {
        let weights = if price == f64::INFINITY { Weights(0.0, 1.0) } else { Weights(1.0, price) };
        let mut applicants = dispatch!(simd => self.place_freely(simd, weights, out))?;
        if price == 0.0 {
            applicants.clear();
            self.follow_the_rule(out, &mut applicants)?;
        }
        if self.rows.limited > 0 {
            self.share_out(weights, &applicants, out)?;
        }
        out.spent = dispatch!(simd => {
            let mut spent = Sum::of(f64x4::splat(simd, 0.0));
            for places in &out.places {
                spent = spent.plus(places.load(simd).1);
            }
            self.rows.already.plus_lanes(spent)
        });
        Ok(())
    }

    /// Puts each row in its best sink with no capacity. Returns the rows that would rather be in one with.
    #[inline(always)]
    fn place_freely<S: Simd>(&self, simd: S, weights: Weights, out: &mut Assignment) -> Result<Vec<usize>> {
        let (limited, mut applicants) = (self.rows.limited, Vec::new());
        let (zero, never) = (f64x4::splat(simd, 0.0), f64x4::splat(simd, f64::INFINITY));
        reserve(&mut applicants, if limited > 0 { 4 * out.places.len() } else { 0 })?;
        let blocks = self.places.chunks_exact(self.rows.problem.sinks());
        for (block, (choices, (places, sinks))) in
            blocks.zip(out.places.iter_mut().zip(&mut out.sinks)).enumerate()
        {
            let (mut best, mut best_limited, mut chosen) = (never, never, (zero, zero, zero));
            for (sink, choice) in choices.iter().enumerate() {
                let (cost, used) = choice.load(simd);
                let priced = (cost * weights.0 + used * weights.1).min(DEAREST);
                if sink < limited {
                    best_limited = best_limited.min(priced);
                    continue;
                }
                let (wins, sink) = (priced.simd_lt(best), f64x4::splat(simd, f64::from_bits(sink as u64)));
                chosen =
                    (wins.select(cost, chosen.0), wins.select(used, chosen.1), wins.select(sink, chosen.2));
                best = best.min(priced);
            }
            (*places, *sinks) =
                (Places { cost: *chosen.0, used: *chosen.1 }, chosen.2.map(|x| x.to_bits() as u16));
            if limited > 0 {
                let bits = best_limited.simd_le(best).to_bitmask() as usize;
                let count = applicants.len() + bits.count_ones() as usize;
                applicants.extend_from_slice(&SET_BITS[bits & 15].map(|lane| 4 * block + lane));
                applicants.truncate(count);
            }
            poll_at(block)?;
        }
        applicants.truncate(applicants.partition_point(|&row| row < self.rows.rows()));
        Ok(applicants)
    }

    fn follow_the_rule(&self, out: &mut Assignment, applicants: &mut Vec<usize>) -> Result<()> {
        let (by_rule, limited) = (&self.rows.problem.sink_of, self.rows.limited);
        for (row, &sink) in by_rule.iter().enumerate() {
            if usize::from(sink) < limited {
                applicants.push(row);
            } else if sink != out.sinks[row / 4][row % 4] {
                self.put(row, sink, out);
            }
            poll_at(row)?;
        }
        Ok(())
    }

    /// Solves for the limited sinks, beside one that stands for each applicant's best of the others.
    fn share_out(&self, weights: Weights, applicants: &[usize], out: &mut Assignment) -> Result<()> {
        let (limited, whole) = (self.rows.limited, &self.rows.problem);
        let width = whole.sinks().min(limited + 1);
        let mut costs = with_room(applicants.len() * width)?;
        let starts = collect(applicants.iter().map(|&row| {
            let ((own, uses), free, mut best) =
                (self.rows.row(row, whole.sinks()), &out.places[row / 4], (f64::INFINITY, 0));
            for sink in 0..limited {
                let priced = weights.of(own[sink], uses[sink]);
                best = std::hint::select_unpredictable(priced < best.0, (priced, sink as u16), best);
                costs.push(priced);
            }
            if width > limited {
                costs.push(weights.of(free.cost[row % 4], free.used[row % 4]));
            }
            if weights.1 == 0.0 { whole.sink_of[row] } else { best.1 }
        }))?;
        let mut merged = Problem::of(costs, starts, whole.capacity[..width].to_vec())?;
        out.prices[..width].copy_from_slice(&super::super::solve(&mut merged)?);
        for (&row, &sink) in applicants.iter().zip(&merged.sink_of) {
            let free = out.sinks[row / 4][row % 4];
            self.put(row, std::hint::select_unpredictable(usize::from(sink) < limited, sink, free), out);
        }
        Ok(())
    }

    #[inline(always)]
    fn put(&self, row: usize, sink: u16, out: &mut Assignment) {
        let (block, lane) = (row / 4, row % 4);
        let (from, to) =
            (&self.places[block * self.rows.problem.sinks() + usize::from(sink)], &mut out.places[block]);
        (to.cost[lane], to.used[lane], out.sinks[block][lane]) = (from.cost[lane], from.used[lane], sink);
    }
}

/// For each four bits, the positions of those that are set come first.
const SET_BITS: [[usize; 4]; 16] = {
    let (mut table, mut at) = ([[0; 4]; 16], 0);
    while at < 64 {
        let (bits, lane) = (at / 4, at % 4);
        table[bits][(bits & ((1 << lane) - 1)).count_ones() as usize] = lane;
        at += 1;
    }
    table
};
