//! The decision rule, one row at a time. Every kernel must agree with it.
//!
//! `E[i]` is the sum over classes, in class order, of `p[j] * regret[i][j]`, in `f64` with no
//! fused multiply-add. The actions with `E[i] <= min(E) * (1 + 1e-12)` are tied, and [`Ties`]
//! picks among them.

use fearless_simd::{f64x8, prelude::*};

use crate::error::require;
use crate::simd::dispatch;
use crate::table::Table;
use crate::{Amount, Costs, Fault, Posteriors, Real, Result};

pub(crate) const TIED: f64 = 1.0 + 1e-12;
/// Up to this many classes and actions, deciding a row allocates nothing.
const SMALL: usize = 16;
/// Rows per call of a kernel. Their decisions wait in the first-level cache.
pub(super) const BLOCK: usize = 1024;

/// Which of several equally cheap actions is taken.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub enum Ties {
    /// The first.
    #[default]
    First,
    /// The last.
    Last,
    /// The earliest in this list of every action.
    InOrder(Vec<usize>),
    /// The one cheapest on `class`, and among equals the earliest in `order`.
    CheapestOn {
        /// The class whose costs break the tie.
        class: usize,
        /// Every action once.
        order: Vec<usize>,
    },
}

/// The rows to decide, with their amounts.
#[derive(Clone, Copy)]
pub(crate) struct Batch<'a, T> {
    pub posteriors: Posteriors<'a, T>,
    pub amounts: &'a [Amount<'a>],
}

pub(crate) struct Rule {
    pub costs: Costs,
    /// Of the constant part alone.
    pub regrets: Table,
    pub column_of: Vec<Option<u16>>,
    pub class_of: Vec<usize>,
    pub tolerance: f64,
    /// The actions, from the one that wins a tie to the one that loses it.
    pub order: Vec<u16>,
    /// The class whose costs override `order` row by row. Constant costs are sorted into it.
    pub tie_class: Option<usize>,
}

impl Rule {
    pub fn new(costs: Costs, class_of: Vec<usize>, ties: Ties, tolerance: f64) -> Result<Self> {
        let (actions, classes) = (costs.actions(), costs.classes());
        require(tolerance >= 0.0, "the tolerance is 0 or more")?;
        require(
            !class_of.is_empty() && distinct_below(&class_of, classes),
            "each column holds a different class",
        )?;
        let mut column_of = vec![None; classes];
        for (column, &class) in class_of.iter().enumerate() {
            column_of[class] = Some(column as u16);
        }
        let (mut order, mut tie_class) = match ties {
            Ties::First => ((0..actions).collect(), None),
            Ties::Last => ((0..actions).rev().collect(), None),
            Ties::InOrder(order) => (order, None),
            Ties::CheapestOn { class, order } => (order, Some(class)),
        };
        require(order.len() == actions && distinct_below(&order, actions), "ties list every action once")?;
        require(tie_class.is_none_or(|class| class < classes), "ties name a class of the matrix")?;
        if let Some(class) = tie_class.take_if(|class| costs.terms[*class].is_empty()) {
            let cost = |action: &usize| costs.constant.get(*action, class) + 0.0;
            order.sort_by(|a, b| cost(a).total_cmp(&cost(b)));
        }
        let order = order.into_iter().map(|action| action as u16).collect();
        Ok(Self {
            regrets: costs.constant.regrets()?,
            costs,
            column_of,
            class_of,
            tolerance,
            order,
            tie_class,
        })
    }

    #[inline]
    pub fn is_small(&self) -> bool {
        self.costs.classes() <= SMALL && self.costs.actions() <= SMALL
    }

    /// The regret of `action` on the class in `column`.
    #[inline(always)]
    pub fn regret(&self, action: usize, column: usize) -> f64 {
        self.regrets.get(action, self.class_of[column])
    }

    /// Refuses a row whose posteriors are bad, without deciding it.
    pub fn check<T: Real>(&self, batch: &Batch<T>, row: usize) -> Result<()> {
        let mut p = vec![0.0; self.costs.classes()];
        batch.posteriors.admit(row, &self.column_of, self.tolerance, &mut p).map(drop)
    }

    #[inline]
    pub fn decide<T: Real>(&self, batch: &Batch<T>, row: usize) -> Result<u16> {
        self.decide_among(batch, row, None)
    }

    /// `survivors`, in ascending order, must include every tied action, and no expected cost of
    /// the row may overflow. The others are then not summed.
    pub fn decide_among<T: Real>(
        &self,
        batch: &Batch<T>,
        row: usize,
        survivors: Option<&[u16]>,
    ) -> Result<u16> {
        let (classes, padded) = (self.costs.classes(), self.costs.actions().next_multiple_of(8));
        let (mut stack, mut heap);
        let space: &mut [f64] = if self.is_small() {
            stack = [0.0; 3 * SMALL];
            &mut stack
        } else {
            heap = vec![0.0; classes + 2 * padded];
            &mut heap
        };
        let (p, space) = space.split_at_mut(classes);
        let (expected, cells) = space.split_at_mut(padded);
        dispatch!(simd => {
            self.costs.check_row(batch.amounts, row)?;
            batch.posteriors.admit(row, &self.column_of, self.tolerance, p)?;
            let cells = &mut cells[..self.costs.actions()];
            if self.costs.is_constant() {
                self.sum_constant(simd, p, survivors, expected);
            } else {
                self.sum_varying(p, batch.amounts, row, cells, expected);
            }
            if let Some(class) = self.tie_class {
                self.costs.cells(class, batch.amounts, row, cells);
            }
            self.choose(&expected[..cells.len()], cells).ok_or_else(|| batch.posteriors.refusal(row, Fault::Overflow))
        })
    }

    #[inline(always)]
    fn sum_constant<S: Simd>(&self, simd: S, p: &[f64], survivors: Option<&[u16]>, expected: &mut [f64]) {
        for (group, expected) in expected.as_chunks_mut::<8>().0.iter_mut().enumerate() {
            if survivors
                .is_some_and(|actions| actions.binary_search_by_key(&group, |&a| usize::from(a / 8)).is_err())
            {
                *expected = [f64::MAX; 8];
                continue;
            }
            let mut sum = f64x8::splat(simd, 0.0);
            for (regrets, &p) in self.regrets.group(group).iter().zip(p) {
                sum += f64x8::load_array_ref(simd, regrets) * p;
            }
            sum.store_array(expected);
        }
    }

    #[inline(always)]
    fn sum_varying(
        &self,
        p: &[f64],
        amounts: &[Amount],
        row: usize,
        cells: &mut [f64],
        expected: &mut [f64],
    ) {
        for (class, &p) in p.iter().enumerate() {
            let cheapest = self.costs.cells(class, amounts, row, cells);
            for (sum, cell) in expected.iter_mut().zip(&*cells) {
                *sum += p * (cell - cheapest);
            }
        }
    }

    /// `None` if an expected cost overflowed. `on_tie_class` is read only if there is such a class.
    #[inline(always)]
    fn choose(&self, expected: &[f64], on_tie_class: &[f64]) -> Option<u16> {
        let (mut least, mut finite) = (f64::INFINITY, true);
        for &cost in expected {
            finite &= cost < f64::INFINITY;
            least = if cost < least { cost } else { least };
        }
        let mut tied = self.order.iter().copied().filter(|&a| expected[usize::from(a)] <= least * TIED);
        let first = tied.next().filter(|_| finite)?;
        if self.tie_class.is_none() {
            return Some(first);
        }
        let cost = |action: u16| on_tie_class[usize::from(action)];
        Some(tied.fold(first, |best, action| if cost(action) < cost(best) { action } else { best }))
    }
}

fn distinct_below(positions: &[usize], end: usize) -> bool {
    let mut seen = vec![false; end];
    positions.iter().all(|&position| position < end && !std::mem::replace(&mut seen[position], true))
}
