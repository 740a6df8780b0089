//! The rule on one valid row, among the actions that a screen has left in the running.
//!
//! The survivors must include every action that the rule could take, and no expected cost may overflow.

use std::ops::Range;

use fearless_simd::{f64x8, prelude::*};

use super::exact::Measure;
use super::rule::{Batch, Rule, TIED};
use crate::decide::posteriors::Layout;
use crate::numeric::simd::for_each_bit;
use crate::{Amount, Entries, Real, Result};

/// Sums of the costs as given differ as those of the regrets do. Their rounding and the margin for ties
/// are under this share of the size that a cell can have.
const CLEAR: f64 = 1e-9;
/// Summing this many actions in groups takes as long as one survivor alone.
const ACTIONS_PER_SURVIVOR: usize = 32;

/// One row, and buffers to reuse for the next.
#[derive(Default)]
pub(crate) struct Contest {
    row: usize,
    /// The classes that have some probability, with it. Zeros add nothing, and rows that tie have many.
    present: Vec<(usize, f64)>,
    count: usize,
    standings: Vec<(u16, f64)>,
    numbers: Vec<f64>,
}

/// Lists the positive values with their positions. Returns their number, and that of all the values.
#[inline(always)]
fn list_positive<S: Simd, T: Real>(simd: S, values: &[T], out: &mut [(usize, f64)]) -> (usize, usize) {
    let mut count = 0;
    for (word, values) in values.chunks(64).enumerate() {
        let mut bits = 0;
        for quad in values.as_chunks::<4>().0.iter().rev() {
            bits = bits << 4 | T::exact(simd, quad).simd_gt(0.0).to_bitmask();
        }
        for_each_bit!(at in bits => {
            out[count] = (64 * word + at, values[at].into());
            count += 1;
        });
    }
    (count, values.len())
}

impl Contest {
    #[inline(always)]
    pub fn load<S: Simd>(&mut self, simd: S, rule: &Rule, batch: &Batch, row: usize) -> Result<()> {
        let (classes, entries) = (rule.costs.classes(), batch.posteriors.entries(row));
        self.present.resize(classes + 1, (0, 0.0));
        let (present, mut count, mut done) = (&mut self.present[..], 0, 0);
        if rule.softmax.is_some() {
            self.numbers.resize(classes, 0.0);
            rule.admit(batch, row, &mut self.numbers)?;
            for (class, &p) in self.numbers.iter().enumerate() {
                present[count] = (class, p);
                count += usize::from(p > 0.0);
            }
            done = classes;
        } else if rule.in_order && batch.posteriors.layout == Layout::RowMajor {
            let entries = row * classes..row * classes + classes / 4 * 4;
            (count, done) = match batch.posteriors.data {
                Entries::Single(data) => list_positive(simd, &data[entries], present),
                Entries::Double(data) => list_positive(simd, &data[entries], present),
                _ => (0, 0),
            };
        }
        for (class, column) in rule.column_of.iter().enumerate().skip(done) {
            let value = column.map_or(0.0, |column| entries(column as usize));
            present[count] = (class, value);
            count += usize::from(value > 0.0);
        }
        (self.row, self.count) = (row, count);
        Ok(())
    }

    /// No survivors stands for all the actions.
    #[inline(always)]
    pub fn decide<S: Simd>(&mut self, simd: S, rule: &Rule, amounts: &[Amount], survivors: &[u16]) -> u16 {
        // Survivors are often neighbours, as under ordinal costs.
        let groups = match *survivors {
            [first, .., last] if survivors.is_sorted() => usize::from(first / 8)..usize::from(last / 8) + 1,
            _ => 0..rule.rank.len() / 8,
        };
        let are_many = survivors.len() > 2 && 8 * groups.len() <= ACTIONS_PER_SURVIVOR * survivors.len();
        if rule.costs.is_constant() && (survivors.is_empty() || are_many) {
            return self.decide_by_groups(simd, rule, groups);
        }
        self.enter(if survivors.is_empty() { &rule.order } else { survivors });
        // With amounts, regrets need every cell of the row, so the costs as given are tried first.
        if !rule.costs.is_constant() && self.is_clear(rule, amounts, 1) {
            return self.standings[0].0;
        }
        self.sum_regrets(rule, amounts);
        self.winner(rule, amounts)
    }

    /// Repeats the rule on the actions that remain, and gives each winner's expected cost as given.
    pub fn top(
        &mut self,
        rule: &Rule,
        amounts: &[Amount],
        survivors: &[u16],
        actions: &mut [u16],
        costs: &mut [f64],
    ) {
        self.enter(survivors);
        if !self.is_clear(rule, amounts, actions.len()) {
            self.sum_regrets(rule, amounts);
            for action in &mut *actions {
                *action = self.winner(rule, amounts);
                self.standings.retain(|standing| standing.0 != *action);
            }
            self.enter(actions);
            self.sum(rule, amounts, Measure::AsGiven);
        }
        for ((action, cost), standing) in actions.iter_mut().zip(costs).zip(&self.standings) {
            (*action, *cost) = *standing;
        }
    }

    fn enter(&mut self, actions: &[u16]) {
        self.standings.clear();
        self.standings.extend(actions.iter().map(|&action| (action, 0.0)));
    }

    /// Sorts the actions by their costs as given, and says whether that settles the first `places`.
    fn is_clear(&mut self, rule: &Rule, amounts: &[Amount], places: usize) -> bool {
        self.sum(rule, amounts, Measure::AsGiven);
        self.standings.sort_unstable_by(|a, b| a.1.total_cmp(&b.1));
        let terms = rule
            .costs
            .declared
            .iter()
            .zip(amounts)
            .map(|(one, x)| one.largest_factor * x.get(self.row).abs());
        let (pairs, rest) = self.present[..self.count].as_chunks::<4>();
        let total: f64 =
            pairs.iter().map(|p| (p[0].1 + p[1].1) + (p[2].1 + p[3].1)).chain(rest.iter().map(|p| p.1)).sum();
        let gap = CLEAR * ((rule.largest_constant + terms.sum::<f64>()) * total) + 1e-290;
        self.standings.windows(2).take(places).all(|pair| pair[1].1 - pair[0].1 > gap)
    }

    fn sum_regrets(&mut self, rule: &Rule, amounts: &[Amount]) {
        self.standings.sort_unstable_by_key(|standing| rule.rank[usize::from(standing.0)].to_bits());
        self.sum(rule, amounts, Measure::Regrets);
    }

    fn winner(&self, rule: &Rule, amounts: &[Amount]) -> u16 {
        let least = self.standings.iter().fold(f64::INFINITY, |least, standing| least.min(standing.1));
        rule.choose(self.standings.iter().copied(), least, amounts, self.row).unwrap_or(self.standings[0].0)
    }

    fn sum(&mut self, rule: &Rule, amounts: &[Amount], measure: Measure) {
        let (costs, present, row) = (&rule.costs, &self.present[..self.count], self.row);
        if !costs.is_constant() {
            self.standings.iter_mut().for_each(|standing| standing.1 = 0.0);
            for &(class, p) in present {
                let base = if measure == Measure::Regrets {
                    costs.cheapest(class, &rule.cheapest, amounts, row)
                } else {
                    0.0
                };
                for (action, sum) in &mut self.standings {
                    *sum += p * (costs.cell((*action).into(), class, amounts, row) - base);
                }
            }
            return;
        }
        // Several at a time, since each sum waits on its own last term.
        for some in self.standings.chunks_mut(6) {
            match (measure, some.len()) {
                (Measure::Regrets, ..=2) => sum_some::<2>(rule, present, some, |class| rule.cheapest[class]),
                (Measure::Regrets, _) => sum_some::<6>(rule, present, some, |class| rule.cheapest[class]),
                (Measure::AsGiven, ..=3) => sum_some::<3>(rule, present, some, |_| 0.0),
                (Measure::AsGiven, _) => sum_some::<6>(rule, present, some, |_| 0.0),
            }
        }
    }

    /// Among the actions in some groups of eight, for constant costs.
    #[inline(always)]
    fn decide_by_groups<S: Simd>(&mut self, simd: S, rule: &Rule, groups: Range<usize>) -> u16 {
        let infinity = f64x8::splat(simd, f64::INFINITY);
        self.numbers.resize(rule.rank.len(), 0.0);
        let (expected, ranks) =
            (self.numbers.as_chunks_mut::<8>().0, &rule.rank.as_chunks::<8>().0[groups.clone()]);
        let (mut least, mut best) = (infinity, infinity);
        for (group, (expected, ranks)) in groups.zip(expected.iter_mut().zip(ranks)) {
            let (regrets, mut sum) = (rule.regrets.group(group), f64x8::splat(simd, 0.0));
            for &(class, p) in &self.present[..self.count] {
                sum += f64x8::load_array_ref(simd, &regrets[class]) * p;
            }
            least = least.min(f64x8::load_array_ref(simd, ranks).simd_lt(infinity).select(sum, infinity));
            sum.store_array(expected);
        }
        let limit = least.reduce_min() * TIED;
        for (expected, ranks) in expected.iter().zip(ranks) {
            let tied = f64x8::load_array_ref(simd, expected).simd_le(limit);
            best = best.min(tied.select(f64x8::load_array_ref(simd, ranks), infinity));
        }
        rule.order[best.reduce_min() as usize]
    }
}

/// Up to `N` sums of constant cells, each less its class's `base`.
#[inline(always)]
fn sum_some<const N: usize>(
    rule: &Rule,
    present: &[(usize, f64)],
    standings: &mut [(u16, f64)],
    base: impl Fn(usize) -> f64,
) {
    let cells: [&[f64]; N] =
        std::array::from_fn(|i| rule.costs.constants(standings[i.min(standings.len() - 1)].0.into()));
    let mut sums = [0.0; N];
    for &(class, p) in present {
        for i in 0..N {
            sums[i] += p * (cells[i][class] - base(class));
        }
    }
    standings.iter_mut().zip(sums).for_each(|(standing, sum)| standing.1 = sum);
}
