//! Confident rows: most actions are ruled out by a row's few large probabilities.
//!
//! No regret is negative, so the sum over some of the columns is a lower bound on `E`. Ever smaller
//! probabilities join the bound until few actions are left, and only those are summed in full.
//!
//! Bound: a partial sum has no more rounding than a full one, so an action whose partial sum is
//! beyond [`Screen::reach`] of some full sum cannot be tied. No scaled regret is above 1, so a full
//! sum is at most its partial sum plus the probability left out. That is a difference of two sums,
//! each within `k u` of the row's, which `reach` of the row's sum covers.

use fearless_simd::{prelude::*, u32x8};

use super::dots::Dots;
use super::row::{Row, Verdict, dot, padded};
use crate::Result;
use crate::decide::kernels::regrets::Regrets;
use crate::decide::kernels::screen::Screen;
use crate::simd::{Octet, for_each_bit};

/// The least probability in the bound at each stage, as a share of the row's sum.
const STAGES: [f32; 4] = [1. / 100., 1. / 400., 1. / 1600., 1. / 6400.];

pub(super) struct Peaked {
    actions: usize,
    dots: Dots,
    by_column: Vec<Octet>,
    /// For each column, an action with no regret on it, and the least regret of the others.
    favourites: Vec<(u16, f32)>,
}

impl Peaked {
    pub fn new(regrets: &Regrets, dots: &Dots) -> Result<Self> {
        let (actions, columns) = (regrets.actions, regrets.columns);
        let regret =
            |column: usize, action| dots.regrets(action, columns.div_ceil(8))[column / 8].0[column % 8];
        let by_column = padded(columns, actions, f32::INFINITY, regret)?;
        let favourite = |regrets: &[Octet]| {
            let regrets = || (0..).zip(regrets.iter().flat_map(|octet| octet.0));
            let best = regrets().find(|(_, regret)| *regret == 0.0).map_or(0, |(action, _)| action);
            (
                best,
                regrets()
                    .filter(|(action, _)| *action != best)
                    .fold(f32::INFINITY, |least, (_, regret)| least.min(regret)),
            )
        };
        let favourites = by_column.chunks(actions.div_ceil(8)).map(favourite).collect();
        Ok(Self { actions, dots: dots.clone(), by_column, favourites })
    }

    #[inline(always)]
    pub fn search<S: Simd>(
        &self,
        simd: S,
        screen: &Screen,
        row: &Row,
        survivors: &mut Vec<u16>,
        (bounds, sums): (&mut Vec<Octet>, &mut Vec<[f32; 4]>),
    ) -> Verdict {
        // A flat row has nothing this far above the mean, and is left to the dense kernels.
        if row.top < row.sum * (2.5 / row.p.len() as f32).max(STAGES[0]) {
            return Verdict::Unknown;
        }
        // The top column alone often settles a row, with no pass over the actions.
        let mut column = 0;
        for (chunk, p) in row.p.chunks(8).enumerate() {
            let bits = between(simd, p, row.top, f32::INFINITY);
            column = std::hint::select_unpredictable(
                bits != 0,
                64 * chunk + bits.trailing_zeros() as usize,
                column,
            );
        }
        let (favourite, runner_up) = self.favourites[column];
        if row.top * runner_up > screen.reach(screen.reach(row.sum, row.sum) - row.top, row.sum) {
            return Verdict::Decided(favourite);
        }
        bounds.resize(self.actions.div_ceil(8), Octet::default());
        let (mut ceiling, mut added, mut left_out) = (f32::INFINITY, 0, screen.reach(row.sum, row.sum));
        for share in STAGES {
            for (chunk, p) in row.p.chunks(8).enumerate() {
                for_each_bit!(at in between(simd, p, share * row.sum, ceiling) => {
                    let p = p[at / 8].0[at % 8];
                    self.add_column(simd, 64 * chunk + at, p, added == 0, bounds);
                    (added, left_out) = (added + 1, left_out - p);
                });
            }
            ceiling = share * row.sum;
            let promising = least_bound(simd, screen, bounds).min(self.actions - 1);
            let upper = bounds[promising / 8].0[promising % 8] + left_out;
            within(simd, bounds, screen.reach(upper, row.sum), survivors);
            if survivors.len() > 8 {
                let upper = dot(simd, row.p, self.dots.regrets(promising, row.p.len()));
                within(simd, bounds, screen.reach(upper, row.sum), survivors);
            }
            // A full sum costs as much as a column, and the next stage about doubles the columns.
            if survivors.len() <= 8 + 2 * added {
                break;
            }
        }
        if survivors.is_empty() || survivors.len() > self.actions / 3 {
            return Verdict::Unknown;
        }
        if survivors.len() > 1 {
            self.dots.keep_cheapest(simd, row, survivors, sums);
        }
        Verdict::among(survivors)
    }

    #[inline(always)]
    fn add_column<S: Simd>(&self, simd: S, column: usize, p: f32, is_first: bool, bounds: &mut [Octet]) {
        let regrets = &self.by_column[column * bounds.len()..][..bounds.len()];
        for (bound, regret) in bounds.iter_mut().zip(regrets) {
            bound.store(if is_first {
                regret.load(simd) * p
            } else {
                regret.load(simd).mul_add(p, bound.load(simd))
            });
        }
    }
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

/// Lists the actions whose bounds are within `reach`, which is finite.
#[inline(always)]
fn within<S: Simd>(simd: S, bounds: &[Octet], reach: f32, actions: &mut Vec<u16>) {
    actions.clear();
    for (chunk, bounds) in bounds.chunks(8).enumerate() {
        let mut bits = 0;
        for bounds in bounds.iter().rev() {
            bits = bits << 8 | bounds.load(simd).simd_le(reach).to_bitmask();
        }
        for_each_bit!(at in bits => actions.push((64 * chunk + at) as u16));
    }
}

#[inline(always)]
fn least_bound<S: Simd>(simd: S, screen: &Screen, bounds: &[Octet]) -> usize {
    let (mut least, mut numbers) =
        (u32x8::splat(simd, u32::MAX), u32x8::load_array(simd, [0, 1, 2, 3, 4, 5, 6, 7]));
    for bound in bounds {
        least = least.min(bound.load(simd).to_bits() & !screen.number_bits | numbers);
        numbers += 8;
    }
    (least.reduce_min() & screen.number_bits) as usize
}
