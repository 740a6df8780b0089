//! Finding each action's row of regrets from the rows before it.
//!
//! People write a rule with exceptions. In a good order of actions and columns, a row is then the last row,
//! or a multiple of it, or its trend, plus a few runs of columns in which a constant is added. A run costs
//! two running sums, so its length does not matter. In a table that is a rule times each class's weight, the
//! runs are constant multiples of those weights.

use std::cmp::Ordering;

use crate::decide::kernels::regrets::Regrets;
use crate::runtime::memory::reserve;

/// The slots that a step reads, at most.
pub(super) const TERMS: usize = 3;
/// A step takes as long as so many cells of a dense product.
const STEP_CELLS: usize = 24;
/// A plan that is only close to the table leaves more rows open, so it must be this many times shorter.
const ROUGH_GAIN: usize = 2;
/// As shares of a typical regret: what counts as equal, and the most that a plan may be off.
const EXACT: f64 = 1e-11;
const ROUGHEST: f64 = 0.01;

/// Takes a multiple of the last step's sum, and adds multiples of slots.
#[derive(Clone, Copy)]
pub(super) struct Step {
    pub carried: f64,
    pub factors: [f64; TERMS],
    pub sources: [u32; TERMS],
    /// Whether the sum is now the estimate of `action`.
    pub is_last: bool,
    pub action: u64,
}

/// The slots are each action's estimate, and then the running sum after each of `columns`.
pub(super) struct Plan {
    /// Each column, with its weight.
    pub columns: Vec<(usize, f64)>,
    pub steps: Vec<Step>,
    /// The most that an estimate is off, as a share of the largest regret times the row's sum.
    pub error: f64,
    pub is_rough: bool,
}

impl Plan {
    /// The shortest one found, if it beats a dense product.
    pub fn new(regrets: &Regrets) -> Option<Self> {
        let mut most_steps = regrets.actions * regrets.columns / STEP_CELLS;
        (most_steps >= regrets.actions).then_some(())?;
        let (typical, rounding) = typical_and_rounding(regrets);
        let mut heaviest = vec![0f64; regrets.columns];
        for action in 0..regrets.actions {
            heaviest.iter_mut().zip(regrets.row(action)).for_each(|(most, &regret)| *most = most.max(regret));
        }
        let weights =
            [vec![1.0; regrets.columns], heaviest.iter().map(|most| most / regrets.largest).collect()];
        let (orders, mut best) = (orders(regrets, typical), None);
        for (tolerance, is_rough) in [(EXACT * typical, false), (rounding, true)] {
            most_steps /= if is_rough && best.is_some() { ROUGH_GAIN } else { 1 };
            for ((actions, columns), weights) in
                orders.iter().flat_map(|order| weights.iter().map(move |w| (order, w)))
            {
                if most_steps < regrets.actions + regrets.actions / 8 && best.is_some() {
                    return best;
                }
                let columns = columns.iter().map(|&column| (column, weights[column])).collect();
                let plan = Self { columns, steps: Vec::new(), error: 0.0, is_rough };
                if let Some(plan) = plan.fitted(regrets, actions, tolerance / regrets.largest, most_steps)
                    && plan.error * regrets.largest <= ROUGHEST * typical
                {
                    (most_steps, best) = (plan.steps.len() - 1, Some(plan));
                }
            }
        }
        best
    }

    fn fitted(
        mut self,
        regrets: &Regrets,
        actions: &[usize],
        tolerance: f64,
        most_steps: usize,
    ) -> Option<Self> {
        let (width, sums) = (self.columns.len(), regrets.actions);
        let per_weight: Vec<f64> = self.columns.iter().map(|column| 1.0 / column.1).collect();
        // The rows that the plan gives for the last two actions. Fitting to those keeps misfits from adding up.
        let (mut row, mut last, mut before) = (vec![0.0; width], vec![0.0; width], vec![0.0; width]);
        // Bounds on the rounding in the last estimate, and in its difference from the one before.
        let (mut rounding, mut drift) = (0.0, 0.0);
        let (mut runs, mut tried) = (Vec::new(), Vec::new());
        for (place, &action) in actions.iter().enumerate() {
            let (given, unit) = (regrets.row(action), 1.0 / regrets.largest);
            row.iter_mut().zip(&self.columns).for_each(|(cell, column)| *cell = given[column.0] * unit);
            let (mut form, mut fewest) = ([0.0; 2], usize::MAX);
            let forms = [[1.0, 0.0], [0.0, 0.0], [common_ratio(&row, &last), 0.0], [2.0, -1.0]];
            for [a, b] in forms {
                let (extra, parents) = (usize::from(b != 0.0), usize::from(a != 0.0) + usize::from(b != 0.0));
                let rest = (0..width).map(|at| row[at] - (a * last[at] + b * before[at]));
                if parents <= place
                    && fewest > TERMS
                    && find_runs(rest, &per_weight, tolerance, fewest - extra, &mut tried)
                {
                    (form, fewest) = ([a, b], extra + tried.len());
                    std::mem::swap(&mut runs, &mut tried);
                }
            }
            (fewest < usize::MAX).then_some(())?;

            let ([a, b], mut start, mut misfit) = (form, 0, 0f64);
            for (end, level) in runs.iter().copied().chain([(width, 0.0)]) {
                for at in start..end {
                    before[at] = a * last[at] + b * before[at] + level * self.columns[at].1;
                    misfit = misfit.max((before[at] - row[at]).abs());
                }
                start = end;
            }
            std::mem::swap(&mut last, &mut before);
            let next_levels = runs.iter().skip(1).map(|run| run.1).chain([0.0]);
            let mut terms: Vec<_> =
                runs.iter().zip(next_levels).map(|(run, next)| (sums + run.0 - 1, run.1 - next)).collect();
            // Twice over, since the rows above were rounded too.
            let size: f64 = terms.iter().map(|term| term.1.abs()).sum();
            let added = 2.0
                * f64::EPSILON
                * ((width + terms.len() + 8) as f64 * size
                    + (terms.len() + 8) as f64 * (a.abs() + b.abs())
                    + 8.0);
            drift = added + if b == 0.0 { (a - 1.0).abs() * rounding } else { drift };
            rounding = if b == 0.0 { a.abs() * rounding + added } else { rounding + drift };
            (rounding < 1.0 && misfit < 1.0).then_some(())?;
            self.error = self.error.max(misfit + rounding);
            terms.extend((b != 0.0).then(|| (actions[place - 2], b)));
            let count = terms.len().div_ceil(TERMS).max(1);
            // Padding reads the last running sum, which is never stale.
            terms.resize(TERMS * count, (sums + width - 1, 0.0));
            reserve(&mut self.steps, count).ok()?;
            self.steps.extend(terms.as_chunks::<TERMS>().0.iter().enumerate().map(|(at, terms)| Step {
                carried: if at == 0 { a } else { 1.0 },
                factors: terms.map(|term| term.1),
                sources: terms.map(|term| term.0 as u32),
                is_last: at + 1 == count,
                action: action as u64,
            }));
            (self.steps.len() <= most_steps).then_some(())?;
        }
        Some(self)
    }
}

/// Covers `values` with runs in which they are one multiple of the weights, and says whether under `limit` do.
/// Each run is its end and its multiple. A last run of 0 is left out.
fn find_runs(
    values: impl Iterator<Item = f64>,
    per_weight: &[f64],
    tolerance: f64,
    limit: usize,
    runs: &mut Vec<(usize, f64)>,
) -> bool {
    let level = |low: f64, high: f64| if low <= 0.0 && 0.0 <= high { 0.0 } else { low.midpoint(high) };
    let (mut low, mut high) = (f64::NEG_INFINITY, f64::INFINITY);
    runs.clear();
    for (at, (value, per_weight)) in values.zip(per_weight).enumerate() {
        let (least, most) = ((value - tolerance) * per_weight, (value + tolerance) * per_weight);
        if least > high || most < low {
            runs.push((at, level(low, high)));
            if runs.len() >= limit {
                return false;
            }
            (low, high) = (least, most);
        }
        (low, high) = (if least > low { least } else { low }, if most < high { most } else { high });
    }
    runs.extend(Some((per_weight.len(), level(low, high))).filter(|run| run.1 != 0.0));
    runs.len() < limit && runs.iter().all(|run| run.1.is_finite())
}

/// The median of the ratios in a few columns.
fn common_ratio(row: &[f64], last: &[f64]) -> f64 {
    let mut ratios = [1, 3, 5, 7, 9].map(|tenths| row.len() * tenths / 10).map(|at| row[at] / last[at]);
    ratios.sort_unstable_by(f64::total_cmp);
    if ratios[2].is_finite() { ratios[2] } else { 0.0 }
}

/// The median of some regrets that are not 0, and how far rounding may have moved one from its rule.
fn typical_and_rounding(regrets: &Regrets) -> (f64, f64) {
    let cell =
        |at: usize| regrets.get(at * 7919 % regrets.actions, (at * 104_729 + at / 31) % regrets.columns);
    let mut sample: Vec<f64> = (0..997).map(cell).filter(|&regret| regret > 0.0).collect();
    sample.push(regrets.largest);
    sample.sort_unstable_by(f64::total_cmp);
    let typical = sample[sample.len() / 2];
    let is_unit =
        |unit: &f64| sample.iter().all(|regret| (regret / unit - (regret / unit).round()).abs() < 0.01);
    let unit = [1.0, 0.1, 0.01, 0.001, 0.0001].into_iter().find(is_unit).unwrap_or(0.0);
    // Without a unit, the table may still have been made in `f32`.
    (typical, (0.75 * unit).min(0.9 * ROUGHEST * typical).max(1e-6 * typical))
}

/// Orders of the actions, each with the columns in the order of their best actions.
///
/// Sorting the rows puts each group or subtree together. Where a tree's costs are distances, rows differ by
/// constants too, so they are also sorted less their first cells.
fn orders(regrets: &Regrets, typical: f64) -> Vec<(Vec<usize>, Vec<usize>)> {
    let sorted = |shift: f64| {
        let key = |row: &[f64], at: usize| ((row[at] - shift * row[0]) / typical * 1e7 + 0.37).floor();
        let mut actions: Vec<usize> = (0..regrets.actions).collect();
        actions.sort_by(|&a, &b| {
            let (a, b) = (regrets.row(a), regrets.row(b));
            let is_same = a[0] == b[0];
            let places = (0..a.len()).filter(|&at| !(is_same && a[at] == b[at]));
            places
                .map(|at| key(a, at).total_cmp(&key(b, at)))
                .find(|order| order.is_ne())
                .unwrap_or(Ordering::Equal)
        });
        actions
    };
    // An action such as a review, which is the best for most columns, says nothing of their order.
    let zeros = |action| regrets.row(action).iter().filter(|&&regret| regret == 0.0).count();
    let is_particular: Vec<bool> =
        (0..regrets.actions).map(|action| 2 * zeros(action) <= regrets.columns).collect();
    let with_columns = |actions: Vec<usize>| {
        let mut best = vec![(f64::INFINITY, 0); regrets.columns];
        for (place, &action) in actions.iter().enumerate().filter(|(_, action)| is_particular[**action]) {
            for (best, &regret) in best.iter_mut().zip(regrets.row(action)) {
                *best = if regret < best.0 { (regret, place) } else { *best };
            }
        }
        let mut columns: Vec<usize> = (0..regrets.columns).collect();
        columns.sort_by_key(|&column| best[column].1);
        (actions, columns)
    };
    [(0..regrets.actions).collect(), sorted(0.0), sorted(1.0)].map(with_columns).into()
}
