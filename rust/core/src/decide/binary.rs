//! Two classes and two actions: the rule itself on four rows at once, all in registers.
//!
//! Nothing is approximated, so ties cost no more than other rows. A sum of two terms is the same
//! in either order, which lets the kernel work in column order.

use fearless_simd::{f64x4, mask64x4, prelude::*};

use super::rule::{Batch, Rule, TIED};
use crate::posteriors::{LOWEST_ENTRY, Layout, sum_slack};
use crate::simd::{dispatch, prefetch};
use crate::{Amount, Real};

/// Rows to look ahead.
const AHEAD: usize = 192;

/// By column; within one, the action that wins a tie and then the other.
type Cells = [[f64; 2]; 2];

pub(super) struct Binary {
    /// The regrets, if there are no amounts.
    constant: Cells,
    /// The least value and the factors of each amount.
    amounts: Vec<(f64, Cells)>,
    tie_column: Option<usize>,
    slack: f64,
    /// Four decisions, for each pattern of four bits that say where the preferred action wins.
    decisions: [[u16; 4]; 16],
}

impl Binary {
    pub fn new(rule: &Rule) -> Option<Self> {
        let costs = &rule.costs;
        if (costs.actions(), costs.classes(), rule.class_of.len()) != (2, 2, 2) {
            return None;
        }
        let cells = |cell: &dyn Fn(usize, usize) -> f64| {
            [0, 1].map(|column| [0, 1].map(|rank| cell(rule.order[rank].into(), rule.class_of[column])))
        };
        let factors = |amount: usize| {
            cells(&|action, class| {
                let term =
                    costs.terms[class].iter().find(|term| (term.action, term.amount) == (action, amount));
                term.map_or(0.0, |term| term.factor)
            })
        };
        let table = if costs.is_constant() { &rule.regrets } else { &costs.constant };
        Some(Self {
            constant: cells(&|action, class| table.get(action, class)),
            amounts: costs
                .declared
                .iter()
                .enumerate()
                .map(|(i, amount)| (amount.lowest, factors(i)))
                .collect(),
            tie_column: rule.tie_class.and_then(|class| rule.column_of[class]).map(usize::from),
            slack: sum_slack(rule.tolerance),
            decisions: std::array::from_fn(|bits| std::array::from_fn(|lane| rule.order[!bits >> lane & 1])),
        })
    }

    /// Decides the leading rows and returns their number: all but the last few, or none at all if
    /// one of them is bad.
    pub fn decide<T: Real>(&self, batch: &Batch<T>, start: usize, out: &mut [u16]) -> usize {
        let out = out.as_chunks_mut::<4>().0;
        let valid = if self.amounts.is_empty() {
            dispatch!(simd => self.run::<_, T, false>(simd, batch, start, out))
        } else {
            dispatch!(simd => self.run::<_, T, true>(simd, batch, start, out))
        };
        if valid { 4 * out.len() } else { 0 }
    }

    #[inline(always)]
    fn run<S: Simd, T: Real, const AMOUNTS: bool>(
        &self,
        simd: S,
        batch: &Batch<T>,
        start: usize,
        out: &mut [[u16; 4]],
    ) -> bool {
        let mut valid = mask64x4::splat(simd, true);
        for (quad, out) in out.iter_mut().enumerate() {
            let row = start + 4 * quad;
            let [first, second] = load(simd, batch, row);
            let p = [first.max(0.0), second.max(0.0)];
            let sum = p[0] + p[1];
            valid &= first.simd_ge(LOWEST_ENTRY) & second.simd_ge(LOWEST_ENTRY);
            valid &= sum.simd_gt(0.0) & (sum - 1.0).abs().simd_le(self.slack);

            let mut cells = [[f64x4::splat(simd, 0.0); 2]; 2];
            for cell in 0..4 {
                cells[cell / 2][cell % 2] = f64x4::splat(simd, self.constant[cell / 2][cell % 2]);
            }
            let mut keeps_ties = mask64x4::splat(simd, true);
            if AMOUNTS {
                for ((lowest, factors), amount) in self.amounts.iter().zip(batch.amounts) {
                    let value = match *amount {
                        Amount::Each(values) => {
                            prefetch(values, row + AHEAD, 4);
                            f64x4::from_slice(simd, &values[row..row + 4])
                        }
                        Amount::All(value) => f64x4::splat(simd, value),
                    };
                    // An infinite amount shows below, as an expected cost that is not finite.
                    valid &= value.simd_ge(*lowest);
                    for cell in 0..4 {
                        cells[cell / 2][cell % 2] += value * factors[cell / 2][cell % 2];
                    }
                }
                match self.tie_column {
                    Some(0) => keeps_ties = cells[0][0].simd_le(cells[0][1]),
                    Some(_) => keeps_ties = cells[1][0].simd_le(cells[1][1]),
                    None => {}
                }
                for column in &mut cells {
                    let cheapest = column[0].min(column[1]);
                    *column = [column[0] - cheapest, column[1] - cheapest];
                }
            }
            let preferred = p[0] * cells[0][0] + p[1] * cells[1][0];
            let other = p[0] * cells[0][1] + p[1] * cells[1][1];
            valid &= (preferred + other).simd_le(f64::MAX);
            let mut wins = preferred.simd_le(other * TIED);
            if AMOUNTS {
                wins &= keeps_ties | other.simd_gt(preferred * TIED);
            }
            *out = self.decisions[wins.to_bitmask() as usize & 15];
        }
        valid.all_true()
    }
}

/// Both columns of four rows.
#[inline(always)]
fn load<S: Simd, T: Real>(simd: S, batch: &Batch<T>, row: usize) -> [f64x4<S>; 2] {
    let (data, rows) = (batch.posteriors.data, batch.posteriors.rows);
    match batch.posteriors.layout {
        Layout::RowMajor => {
            prefetch(data, 2 * (row + AHEAD), 8);
            let both = &data[2 * row..2 * row + 8];
            T::exact(simd, both).deinterleave(T::exact(simd, &both[4..])).into()
        }
        Layout::ColumnMajor => {
            prefetch(data, row + AHEAD, 4);
            prefetch(data, rows + row + AHEAD, 4);
            [T::exact(simd, &data[row..row + 4]), T::exact(simd, &data[rows + row..rows + row + 4])]
        }
        Layout::Single(column) => {
            prefetch(data, row + AHEAD, 4);
            let given = T::exact(simd, &data[row..row + 4]);
            let other = f64x4::splat(simd, 1.0) - given;
            if column == 0 { [given, other] } else { [other, given] }
        }
    }
}
