//! Expected costs of constant matrices: a blocked `f64` product, summed in the rule's order.
//!
//! The lanes hold actions, so results are stored as they lie in the output. A block with any row that
//! might be refused is left to the exact kernel.

use fearless_simd::{f64x4, f64x8, mask64x4, prelude::*};

use super::rule::{Batch, Rule};
use crate::decide::posteriors::{LOWEST_ENTRY, Layout, Rows, sum_slack, with_rows};
use crate::decide::table::Table;
use crate::numeric::simd::{dispatch_vectors, dispatch_widest, prefetch};
use crate::runtime::memory::zeroed;
use crate::{Costs, Posteriors, Real, Result};

/// Rows that share each load of the costs.
const ROWS: usize = 6;
/// No expected cost of a row can overflow if it sums to less.
const LARGEST_SUM: f64 = 1e7;

pub(super) struct Product<'a> {
    rule: &'a Rule,
    table: &'a Table,
    /// A block's probabilities, row after row in class order.
    p: Vec<f64>,
    widened: Vec<f32>,
}

impl<'a> Product<'a> {
    pub fn new(rule: &'a Rule, table: &'a Table) -> Result<Self> {
        let classes = rule.costs.classes();
        Ok(Self { rule, table, p: zeroed(Self::block(classes) * classes)?, widened: Vec::new() })
    }

    /// The constants, and one more action that costs 1 on every class, which gives the rows' sums
    /// where a lane is to spare.
    pub fn table(costs: &Costs) -> Result<Table> {
        let cell = |action, class| if action < costs.actions() { costs.constant(action, class) } else { 1.0 };
        Table::from_fn(costs.actions() + 1, costs.classes(), cell)
    }

    /// The most rows in one call.
    pub fn block(classes: usize) -> usize {
        (1024 / classes).max(24).next_multiple_of(2 * ROWS)
    }

    /// Whether `out` now holds the rows' expected costs.
    pub fn fill(&mut self, from: &Posteriors, out: &mut [f64]) -> bool {
        macro_rules! by_classes {
            ($($classes:literal)*) => {
                match self.rule.costs.classes() {
                    $($classes => dispatch_vectors!(simd => Some(self.multiply::<_, $classes>(simd, from.rows, out))),)*
                    _ => None,
                }.unwrap_or_else(|| dispatch_widest!(simd => self.multiply::<_, 0>(simd, from.rows, out)))
            };
        }
        let mut widened = std::mem::take(&mut self.widened);
        let is_valid =
            with_rows!(from.wide(&mut widened), rows => dispatch_widest!(simd => self.load(simd, &rows)));
        self.widened = widened;
        is_valid && by_classes!(2 3 4 5 6 7 8 9 10)
    }

    #[inline(always)]
    fn load<S: Simd, T: Real>(&mut self, simd: S, from: &Rows<T>) -> bool {
        let (classes, mut valid) = (self.rule.costs.classes(), mask64x4::splat(simd, true));
        let (len, padded) = (from.rows * classes, from.rows.next_multiple_of(ROWS) * classes);
        let done = if self.rule.softmax.is_some() {
            for (row, p) in self.p.chunks_exact_mut(classes).take(from.rows).enumerate() {
                if self
                    .rule
                    .believe(&Batch { posteriors: from.on(T::entries(from.data)), amounts: &[] }, row, p)
                    .is_err()
                {
                    return false;
                }
            }
            0
        } else if from.layout == Layout::RowMajor && self.rule.in_order {
            for (out, values) in
                self.p.as_chunks_mut::<4>().0.iter_mut().zip(from.data[..len].as_chunks::<4>().0)
            {
                prefetch(values, len, 4);
                let p = T::exact(simd, values);
                valid &= p.simd_ge(LOWEST_ENTRY);
                p.max(0.0).store_array(out);
            }
            (len / 4 * 4..len).for_each(|at| self.p[at] = from.data[at].into());
            len / 4 * 4
        } else {
            for (column, &class) in self.rule.class_of.iter().enumerate() {
                for (row, p) in self.p.chunks_exact_mut(classes).take(from.rows).enumerate() {
                    p[class] = from.get(row, column);
                }
            }
            0
        };
        // Rows past the last repeat it, up to whole vectors.
        let whole = padded.next_multiple_of(4);
        (len..whole).for_each(|at| self.p[at] = self.p[at - classes]);
        for values in self.p[done..whole].as_chunks_mut::<4>().0 {
            let p = f64x4::load_array_ref(simd, values);
            valid &= p.simd_ge(LOWEST_ENTRY);
            p.max(0.0).store_array(values);
        }
        valid.all_true()
    }

    /// `K` is the number of classes, or 0 if there are many.
    #[inline(always)]
    fn multiply<S: Simd, const K: usize>(&self, simd: S, rows: usize, out: &mut [f64]) -> bool {
        let (classes, actions) =
            (if K > 0 { K } else { self.rule.costs.classes() }, self.rule.costs.actions());
        let p = &self.p[..rows.next_multiple_of(ROWS) * classes];
        // The last group goes first, since its stores run over into the next row's first.
        let (mut least, mut greatest) = (1.0, 1.0);
        for group in (0..=actions / 8).rev() {
            let (cells, place) = (&self.table.group(group)[..classes], (8 * group, actions));
            let span = match actions - 8 * group {
                0 => (1.0, 1.0),
                1..4 => panel::<S, f64x4<S>, true>(simd, p, cells, place, out),
                4 => panel::<S, f64x4<S>, false>(simd, p, cells, place, out),
                5..8 => panel::<S, f64x8<S>, true>(simd, p, cells, place, out),
                _ => panel::<S, f64x8<S>, false>(simd, p, cells, place, out),
            };
            if group == actions / 8 {
                (least, greatest) = span;
            }
        }
        if actions.is_multiple_of(4) {
            (least, greatest) = span_of_sums(simd, p, classes);
        }
        least > 0.0
            && greatest < LARGEST_SUM
            && (1.0 - least).max(greatest - 1.0) <= sum_slack(self.rule.tolerance)
    }
}

/// Bounds on the rows' sums, which are added here in another order than the rule's.
#[inline(always)]
fn span_of_sums<S: Simd>(simd: S, p: &[f64], classes: usize) -> (f64, f64) {
    let (mut least, mut greatest) = (1f64, 1f64);
    for row in p.chunks_exact(classes) {
        let ((quads, rest), mut sums) = (row.as_chunks::<4>(), f64x4::splat(simd, 0.0));
        for quad in quads {
            sums += f64x4::load_array_ref(simd, quad);
        }
        let sum = rest.iter().fold(sums.reduce_sum(), |sum, p| sum + p);
        (least, greatest) =
            (if sum < least { sum } else { least }, if sum > greatest { sum } else { greatest });
    }
    let error = 2.0 * classes as f64 * f64::EPSILON;
    (least * (1.0 - error), greatest * (1.0 + error))
}

/// The sums of as many actions as `V` has lanes, from `first` on, for all rows. The panel that has the
/// rows' `SUMS` returns the least and the greatest of them.
#[inline(always)]
fn panel<S: Simd, V: SimdFloat<S, Element = f64>, const SUMS: bool>(
    simd: S,
    p: &[f64],
    cells: &[[f64; 8]],
    (first, actions): (usize, usize),
    out: &mut [f64],
) -> (f64, f64) {
    let (classes, mut least, mut greatest) = (cells.len(), V::splat(simd, 1.0), V::splat(simd, 1.0));
    for (at, p) in p.chunks_exact(ROWS * classes).enumerate() {
        let mut rows = [p; ROWS];
        for row in 0..ROWS {
            rows[row] = &p[row * classes..][..classes];
        }
        let mut sums = [V::splat(simd, 0.0); ROWS];
        for class in 0..classes {
            let cells = V::from_slice(simd, &cells[class][..V::LEN]);
            for row in 0..ROWS {
                sums[row] += cells * rows[row][class];
            }
        }
        for row in 0..ROWS * usize::from(SUMS) {
            (least, greatest) = (least.min(sums[row]), greatest.max(sums[row]));
        }
        let (start, ahead) = (ROWS * at * actions + first, out.len());
        if let Some(window) = out.get_mut(start..start + (ROWS - 1) * actions + V::LEN) {
            for row in 0..ROWS {
                prefetch(window, row * actions + ahead, 1);
                sums[row].store_slice(&mut window[row * actions..][..V::LEN]);
            }
        } else {
            let mut spilled = [[0.0; 8]; ROWS];
            for row in 0..ROWS {
                sums[row].store_slice(&mut spilled[row][..V::LEN]);
            }
            store_last(&spilled, V::LEN, &mut out[start..], actions);
        }
    }
    if SUMS { (least[actions - first], greatest[actions - first]) } else { (1.0, 1.0) }
}

#[cold]
fn store_last(sums: &[[f64; 8]; ROWS], lanes: usize, out: &mut [f64], actions: usize) {
    for (row, sums) in sums.iter().enumerate() {
        out.iter_mut().skip(row * actions).zip(&sums[..lanes]).for_each(|(out, sum)| *out = *sum);
    }
}
