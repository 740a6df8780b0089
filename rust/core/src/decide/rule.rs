//! The decision rule, one row at a time. Every kernel must agree with it.
//!
//! `E[i]` is the sum over classes, in class order, of `p[j] * regret[i][j]`, in `f64` with no
//! fused multiply-add. The actions with `E[i] <= min(E) * (1 + 1e-12)` are tied, and [`Ties`]
//! picks among them.

use fearless_simd::{f64x8, prelude::*};

use crate::error::require;
use crate::posteriors::Layout;
use crate::simd::{dispatch, for_each_bit};
use crate::table::Table;
use crate::{Amount, Costs, Fault, Float, Posteriors, Result};

pub(crate) const TIED: f64 = 1.0 + 1e-12;
/// Up to this many classes and actions, deciding a row allocates nothing.
const SMALL: usize = 16;
/// Rows per call of a kernel. Their decisions wait in the first-level cache.
pub(super) const BLOCK: usize = 1024;

/// Which of several equally cheap actions is taken.
#[derive(Clone, Debug, Default, PartialEq)]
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

/// Buffers for [`Rule::decide_among`] to reuse.
#[derive(Default)]
pub(crate) struct Space {
    present: Vec<(usize, f64)>,
    expected: Vec<f64>,
}

pub(crate) struct Rule {
    pub costs: Costs,
    /// For each class, the least of its cells that have no terms.
    pub cheapest: Vec<f64>,
    /// The greatest size of a constant, if the costs have amounts.
    pub largest_constant: f64,
    /// Empty if the costs have amounts.
    pub regrets: Table,
    pub column_of: Vec<Option<u16>>,
    pub class_of: Vec<usize>,
    /// Whether each column holds the class of its own position.
    pub in_order: bool,
    pub tolerance: f64,
    /// The actions, from the one that wins a tie to the one that loses it.
    pub order: Vec<u16>,
    /// Each action's place in `order`, padded with infinity to whole groups.
    rank: Vec<f64>,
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
            let cost = |action: &usize| costs.constant(*action, class) + 0.0;
            order.sort_by(|a, b| cost(a).total_cmp(&cost(b)));
        }
        let (mut rank, cheapest) = (vec![f64::INFINITY; actions.next_multiple_of(8)], costs.cheapest_fixed());
        order.iter().zip(0u16..).for_each(|(&action, place)| rank[action] = place.into());
        let regret = |action, class| costs.constant(action, class) - cheapest[class];
        let order = order.into_iter().map(|action| action as u16).collect();
        Ok(Self {
            regrets: Table::from_fn(if costs.is_constant() { actions } else { 0 }, classes, regret)?,
            largest_constant: (0..if costs.is_constant() { 0 } else { actions })
                .flat_map(|action| costs.constants(action))
                .fold(0.0, |size, cell| cell.abs().max(size)),
            cheapest,
            rank,
            costs,
            in_order: class_of.len() == classes && class_of.is_sorted(),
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

    /// Checks a row and its amounts, and writes its probability of each class to `p`.
    #[inline(always)]
    pub fn admit<T: Float>(&self, batch: &Batch<T>, row: usize, p: &mut [f64]) -> Result<()> {
        self.costs.check_row(batch.amounts, row)?;
        batch.posteriors.admit(row, &self.column_of, self.tolerance, p).map(drop)
    }

    /// Refuses a bad row, without deciding it.
    pub fn check<T: Float>(&self, batch: &Batch<T>, row: usize) -> Result<()> {
        self.admit(batch, row, &mut vec![0.0; self.costs.classes()])
    }

    pub fn decide<T: Float>(&self, batch: &Batch<T>, row: usize) -> Result<u16> {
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
            if self.costs.is_constant() {
                self.sum_constant(simd, p, expected);
            } else {
                self.sum_varying(p, batch.amounts, row, &mut cells[..actions], expected);
            }
            self.choose(0..actions as u16, &expected[..actions], batch, row)
        })
    }

    /// `survivors` must include every tied action or, for constant costs, be empty, and no expected cost of the row may overflow. The
    /// others are then not summed. The row must be valid.
    #[inline(always)]
    pub fn decide_among<S: Simd, T: Float>(
        &self,
        simd: S,
        batch: &Batch<T>,
        row: usize,
        survivors: &[u16],
        space: &mut Space,
    ) -> Result<u16> {
        let (costs, classes, Space { present, expected }) = (&self.costs, self.costs.classes(), space);
        // Zeros add nothing, and rows that tie often have many.
        let (entries, mut count) = (batch.posteriors.entries(row), 0);
        present.resize(classes + 1, (0, 0.0));
        let mut done = 0;
        if self.in_order && batch.posteriors.layout == Layout::RowMajor {
            for values in batch.posteriors.data[row * classes..][..classes / 4 * 4].chunks(64) {
                let mut bits = 0;
                for quad in values.as_chunks::<4>().0.iter().rev() {
                    bits = bits << 4 | T::exact(simd, quad).simd_gt(0.0).to_bitmask();
                }
                for_each_bit!(at in bits => {
                    present[count] = (done + at, values[at].into());
                    count += 1;
                });
                done += values.len();
            }
        }
        for (class, column) in self.column_of.iter().enumerate().skip(done) {
            let value = column.map_or(0.0, |column| entries(column.into()));
            present[count] = (class, value);
            count += usize::from(value > 0.0);
        }
        if costs.is_constant()
            && (survivors.is_empty() || (survivors.len() > 2 && costs.actions() <= 32 * survivors.len()))
        {
            return Ok(self.decide_by_groups(simd, &present[..count], expected));
        }
        expected.resize(survivors.len().next_multiple_of(4), 0.0);
        // Four at a time, since each sum waits on its own last term.
        for (some, out) in survivors.chunks(4).zip(expected.as_chunks_mut::<4>().0) {
            let (mut actions, mut constants, mut sums) = ([0; 4], [&self.cheapest[..]; 4], [0.0; 4]);
            for i in 0..4 {
                actions[i] = some[i.min(some.len() - 1)].into();
                constants[i] = costs.constants(actions[i]);
            }
            if costs.is_constant() {
                for &(class, p) in &present[..count] {
                    (0..4).for_each(|i| sums[i] += p * (constants[i][class] - self.cheapest[class]));
                }
            } else {
                for &(class, p) in &present[..count] {
                    let cheapest = costs.cheapest(class, &self.cheapest, batch.amounts, row);
                    for i in 0..some.len() {
                        sums[i] += p * (costs.cell(actions[i], class, batch.amounts, row) - cheapest);
                    }
                }
            }
            *out = sums;
        }
        self.choose(survivors.iter().copied(), &expected[..survivors.len()], batch, row)
    }

    /// Among all actions, eight at a time, for a valid row of constant costs with these classes present.
    #[inline(always)]
    fn decide_by_groups<S: Simd>(&self, simd: S, present: &[(usize, f64)], expected: &mut Vec<f64>) -> u16 {
        let infinity = f64x8::splat(simd, f64::INFINITY);
        expected.resize(self.rank.len(), 0.0);
        let (expected, ranks) = (expected.as_chunks_mut::<8>().0, self.rank.as_chunks::<8>().0);
        let (mut least, mut best) = (infinity, infinity);
        for (group, (expected, ranks)) in expected.iter_mut().zip(ranks).enumerate() {
            let (regrets, mut sum) = (self.regrets.group(group), f64x8::splat(simd, 0.0));
            for &(class, p) in present {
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
        self.order[best.reduce_min() as usize]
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

    /// The winner among `actions`, whose sums are `expected`.
    #[inline(always)]
    fn choose<T: Float>(
        &self,
        actions: impl Iterator<Item = u16>,
        expected: &[f64],
        batch: &Batch<T>,
        row: usize,
    ) -> Result<u16> {
        let (limit, mut finite, mut best) = (least(expected) * TIED, true, (f64::INFINITY, u16::MAX));
        for (action, &cost) in actions.zip(expected) {
            finite &= cost < f64::INFINITY;
            let rank = self.rank[usize::from(action)] as u16;
            match self.tie_class {
                None => best.1 = best.1.min(std::hint::select_unpredictable(cost <= limit, rank, u16::MAX)),
                Some(class) if cost <= limit => {
                    let standing = (self.costs.cell(action.into(), class, batch.amounts, row), rank);
                    best = if standing < best { standing } else { best };
                }
                Some(_) => {}
            }
        }
        let winner = self.order.get(usize::from(best.1)).filter(|_| finite);
        winner.copied().ok_or_else(|| batch.posteriors.refusal(row, Fault::Overflow))
    }
}

#[inline(always)]
fn least(values: &[f64]) -> f64 {
    values.iter().fold(f64::INFINITY, |least, &value| if value < least { value } else { least })
}

fn distinct_below(positions: &[usize], end: usize) -> bool {
    let mut seen = vec![false; end];
    positions.iter().all(|&position| position < end && !std::mem::replace(&mut seen[position], true))
}
