//! The decision rule, one row at a time. Every kernel must agree with it.
//!
//! `E[i]` is the sum over classes, in class order, of `p[j] * regret[i][j]`, in `f64` with no
//! fused multiply-add. The actions with `E[i] <= min(E) * (1 + 1e-12)` are tied, and [`crate::Ties`]
//! picks among them. With logits or a calibration, `p` comes from [`Softmax`]. The regrets are those
//! of the priced costs, and an action whose condition fails has an `E[i]` of infinity.

use std::ops::Range;

use fearless_simd::{f64x8, prelude::*};

use super::softmax::Softmax;
use crate::decide::table::Table;
use crate::numeric::simd::dispatch;
use crate::policy::steering::Steered;
use crate::{Amount, Costs, Error, Fault, Options, Posteriors, Result, Settings, TieOrder};

/// Actions whose expected regret is at most this times the least are tied.
pub const TIED: f64 = 1.0 + 1e-12;
/// Up to this many classes and actions, deciding a row allocates nothing.
const SMALL: usize = 16;
/// Rows per call of a kernel. Their decisions wait in the first-level cache.
pub(super) const BLOCK: usize = 1024;

/// The rows to decide, with their amounts.
#[derive(Clone, Copy)]
pub(crate) struct Batch<'a> {
    pub posteriors: Posteriors<'a>,
    pub amounts: &'a [Amount<'a>],
}

/// Takes a batch whose amounts are those of the cells, some of its rows, and the number of its row 0.
type Work<'a> = dyn FnMut(&Batch, Range<usize>, usize) -> Result<()> + 'a;

impl Batch<'_> {
    /// Runs `work` on `rows`, with any formulas of the costs worked out.
    pub fn in_blocks(&self, costs: &Costs, rows: Range<usize>, work: &mut Work) -> Result<()> {
        costs.in_blocks(self.amounts, rows, &mut |amounts, rows, first| {
            let posteriors = if first == 0 { self.posteriors } else { self.posteriors.part(first, rows.end) };
            work(&Batch { posteriors, amounts }, rows, first).map_err(|error| error.moved(first))
        })
    }
}

pub(crate) struct Rule {
    /// With prices and surcharges. Its variables end with the conditions.
    pub costs: Costs,
    money: Option<Costs>,
    /// Each action that has a condition, in order, with the position of that among the variables.
    pub ruled: Vec<(usize, usize)>,
    /// The number of variables before the conditions.
    pub amounts: usize,
    /// For each class, the least of its cells that have no terms.
    pub cheapest: Vec<f64>,
    /// The greatest size of a constant.
    pub largest_constant: f64,
    /// Empty if the costs have amounts.
    pub regrets: Table,
    pub column_of: Vec<Option<u32>>,
    pub class_of: Vec<usize>,
    /// Whether each column holds the class of its own position.
    pub in_order: bool,
    pub tolerance: f64,
    pub softmax: Option<Softmax>,
    /// The action for a bad row, which is otherwise refused.
    pub fallback: Option<u16>,
    /// The actions, from the one that wins a tie to the one that loses it.
    pub order: Vec<u16>,
    /// Each action's place in `order`, padded with infinity to whole groups.
    pub rank: Vec<f64>,
    /// The class whose costs override `order` row by row. Constant costs are sorted into it.
    pub tie_class: Option<usize>,
}

impl Rule {
    pub fn new(settings: &Settings) -> Result<Self> {
        let Steered { priced, money, ruled, conditions } = settings.steered.clone();
        let (costs, class_of) = (priced.costs, settings.columns());
        let (actions, classes) = (costs.actions(), costs.classes());
        let &Options { tolerance, fallback, .. } = settings.options();
        let softmax = settings.has_softmax().then(|| Softmax::new(settings));
        let mut column_of = vec![None; classes];
        for (column, &class) in class_of.iter().enumerate() {
            column_of[class] = Some(column as u32);
        }
        let TieOrder { actions: order, class: tie_class } = settings.tie_order();
        let (mut rank, cheapest) = (vec![f64::INFINITY; actions.next_multiple_of(8)], costs.cheapest_fixed());
        order.iter().zip(0u16..).for_each(|(&action, place)| rank[action] = place.into());
        let regret = |action, class| costs.constant(action, class) - cheapest[class];
        let order = order.into_iter().map(|action| action as u16).collect();
        let amounts = costs.declared.len() - conditions;
        Ok(Self {
            regrets: Table::from_fn(if amounts == 0 { actions } else { 0 }, classes, regret)?,
            largest_constant: (0..actions)
                .flat_map(|action| costs.constants(action))
                .fold(0.0, |size, cell| cell.abs().max(size)),
            cheapest,
            rank,
            amounts,
            costs,
            money,
            ruled,
            in_order: class_of.len() == classes && class_of.is_sorted(),
            column_of,
            class_of,
            tolerance,
            softmax,
            fallback: fallback.map(|action| action as u16),
            order,
            tie_class,
        })
    }

    #[inline]
    pub fn is_small(&self) -> bool {
        self.costs.classes() <= SMALL && self.costs.actions() <= SMALL
    }

    /// The costs without prices and surcharges, over the same variables.
    #[inline(always)]
    pub fn money(&self) -> &Costs {
        self.money.as_ref().unwrap_or(&self.costs)
    }

    pub fn is_priced(&self) -> bool {
        self.money.is_some()
    }

    /// Whether a row could be left with no action.
    #[inline(always)]
    pub fn may_forbid_all(&self) -> bool {
        self.ruled.len() == self.costs.actions()
    }

    /// The actions that a row may not get, in order.
    #[inline(always)]
    pub fn forbidden(&self, amounts: &[Amount], row: usize) -> impl Iterator<Item = usize> {
        self.ruled.iter().filter(move |rule| amounts[rule.1].get(row) == 0.0).map(|rule| rule.0)
    }

    pub fn allows(&self, action: u16, amounts: &[Amount], row: usize) -> bool {
        let found = self.ruled.binary_search_by_key(&action.into(), |rule| rule.0);
        !found.is_ok_and(|at| amounts[self.ruled[at].1].get(row) == 0.0)
    }

    /// Where a row has too few actions for its places, the others fill them, tied at infinity.
    pub fn end_with_forbidden(&self, amounts: &[Amount], row: usize, actions: &mut [u16], costs: &mut [f64]) {
        let allowed = self.costs.actions() - self.forbidden(amounts, row).count();
        if allowed < actions.len() {
            let mut others: Vec<_> =
                self.order.iter().copied().filter(|&one| !self.allows(one, amounts, row)).collect();
            if let Some(class) = self.tie_class {
                let cost = |action: &u16| self.costs.cell((*action).into(), class, amounts, row) + 0.0;
                others.sort_by(|a, b| cost(a).total_cmp(&cost(b)));
            }
            actions[allowed..].iter_mut().zip(others).for_each(|(out, action)| *out = action);
            costs[allowed..].fill(f64::INFINITY);
        }
    }

    #[inline(always)]
    pub fn check_amounts(&self, amounts: &[Amount], row: usize) -> Result<()> {
        self.costs.check_row(amounts, row)?;
        let has_none = self.may_forbid_all() && self.forbidden(amounts, row).count() == self.ruled.len();
        if has_none { Err(Error::NoAction { row }) } else { Ok(()) }
    }

    /// Checks a row and its amounts, and writes its probability of each class to `p`.
    #[inline(always)]
    pub fn admit(&self, batch: &Batch, row: usize, p: &mut [f64]) -> Result<()> {
        self.check_amounts(batch.amounts, row)?;
        self.believe(batch, row, p)
    }

    /// As `admit`, with no regard to the amounts.
    #[inline(always)]
    pub fn believe(&self, batch: &Batch, row: usize, p: &mut [f64]) -> Result<()> {
        if self.takes_logits() {
            let entries = batch.posteriors.entries(row);
            for (z, column) in p.iter_mut().zip(&self.column_of) {
                *z = column.map_or(f64::NEG_INFINITY, |column| entries(column as usize));
            }
        } else {
            batch.posteriors.admit(row, &self.column_of, self.tolerance, p)?;
        }
        match &self.softmax {
            Some(softmax) if softmax.apply(p.as_chunks_mut().0) == [false] => {
                Err(Error::Softmax { row, values: batch.posteriors.as_given(row) })
            }
            _ => Ok(()),
        }
    }

    #[inline(always)]
    pub fn takes_logits(&self) -> bool {
        self.softmax.as_ref().is_some_and(|softmax| softmax.logits)
    }

    #[cold]
    pub fn overflow(&self, batch: &Batch, row: usize) -> Error {
        Error::Posterior { row, fault: Fault::Overflow, values: batch.posteriors.as_given(row) }
    }

    /// The fallback, and then the other actions in order.
    pub fn top_of_bad_row(&self, actions: &mut [u16], costs: &mut [f64]) {
        let others = (0..).filter(|&action| Some(action) != self.fallback);
        actions
            .iter_mut()
            .zip(self.fallback.into_iter().chain(others))
            .for_each(|(out, action)| *out = action);
        costs.fill(f64::NAN);
    }

    /// The fallback for a row that was refused with `error`, if there is one.
    pub fn fall_back(&self, error: Error) -> Result<u16> {
        self.fallback.filter(|_| error.row().is_some()).ok_or(error)
    }

    /// Refuses a bad row, without deciding it.
    pub fn check(&self, batch: &Batch, row: usize) -> Result<()> {
        self.admit(batch, row, &mut vec![0.0; self.costs.classes()])
    }

    pub fn decide(&self, batch: &Batch, row: usize) -> Result<u16> {
        self.with_regrets(batch, row, |expected, _| {
            let standings = self.order.iter().map(|&action| (action, expected[usize::from(action)]));
            self.choose(standings, least(expected), batch.amounts, row)
        })
    }

    /// Runs `work` on each action's expected regret and the row's probabilities. It gives `None` for an overflow.
    #[inline(always)]
    pub fn with_regrets<R>(
        &self,
        batch: &Batch,
        row: usize,
        work: impl FnOnce(&[f64], &[f64]) -> Option<R>,
    ) -> Result<R> {
        let (classes, actions) = (self.costs.classes(), self.costs.actions());
        let padded = actions.next_multiple_of(8);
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
            self.admit(batch, row, p)?;
            if self.amounts == 0 {
                self.sum_constant(simd, p, expected);
            } else {
                self.sum_varying(p, batch.amounts, row, &mut cells[..actions], expected);
            }
            let expected = &mut expected[..actions];
            let finite = expected.iter().fold(true, |finite, &sum| finite & (sum < f64::INFINITY));
            for &(action, condition) in &self.ruled {
                let is_allowed = batch.amounts[condition].get(row) != 0.0;
                expected[action] = std::hint::select_unpredictable(is_allowed, expected[action], f64::INFINITY);
            }
            finite.then(|| work(expected, p)).flatten().ok_or_else(|| self.overflow(batch, row))
        })
    }

    #[inline(always)]
    fn sum_constant<S: Simd>(&self, simd: S, p: &[f64], expected: &mut [f64]) {
        for (group, expected) in expected.as_chunks_mut::<8>().0.iter_mut().enumerate() {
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
            self.costs.cells(class, amounts, row, cells);
            let cheapest = least(cells);
            for (sum, cell) in expected.iter_mut().zip(&*cells) {
                *sum += p * (cell - cheapest);
            }
        }
    }

    /// The winner among `standings`, each an action and its sum, listed in the order that wins ties.
    /// `least` is the least of those sums.
    #[inline(always)]
    pub fn choose(
        &self,
        standings: impl Iterator<Item = (u16, f64)>,
        least: f64,
        amounts: &[Amount],
        row: usize,
    ) -> Option<u16> {
        let limit = (least * TIED).min(f64::MAX);
        let mut tied = standings.filter(|&(_, sum)| sum <= limit).map(|(action, _)| action);
        let first = tied.next()?;
        let Some(class) = self.tie_class else { return Some(first) };
        let cost = |action: u16| self.costs.cell(action.into(), class, amounts, row);
        Some(tied.fold(first, |best, action| if cost(action) < cost(best) { action } else { best }))
    }
}

#[inline(always)]
pub(crate) fn least(values: &[f64]) -> f64 {
    values.iter().fold(f64::INFINITY, |least, &value| if value < least { value } else { least })
}
