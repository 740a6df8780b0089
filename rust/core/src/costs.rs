//! Cost matrices whose cells may be linear in amounts that differ by row.

use std::ops::Range;
use std::sync::Arc;

use crate::error::require;
use crate::formula::Formulas;
use crate::memory::{collect, push};
use crate::simd::dispatch;
use crate::{Error, Result};

/// The most actions that a matrix may have. It may have the square of this in cells.
pub const MAX_LABELS: usize = 16_384;
/// The most classes.
pub const MAX_CLASSES: usize = 1 << 20;
const MAX_COST: f64 = 1e300;
const WHOLE: &str = "a cost matrix has one value for each action and class";
/// A class with more terms is searched for those of a cell.
const FEW_TERMS: usize = 6;

/// The values of one amount.
#[derive(Clone, Copy, Debug)]
pub enum Amount<'a> {
    /// One value for each row.
    Each(&'a [f64]),
    /// The same value for all rows.
    All(f64),
}

impl Amount<'_> {
    pub(crate) fn part(self, rows: Range<usize>) -> Self {
        if let Self::Each(values) = self { Self::Each(&values[rows]) } else { self }
    }

    #[inline(always)]
    pub(crate) fn get(&self, row: usize) -> f64 {
        match *self {
            Self::Each(values) => values[row],
            Self::All(value) => value,
        }
    }
}

#[derive(Clone)]
pub(crate) struct Declared {
    name: String,
    /// The least value allowed.
    pub lowest: f64,
    /// The greatest size of its factors.
    pub largest_factor: f64,
}

impl Declared {
    pub fn new(name: &str, signed: bool) -> Self {
        Self { name: name.into(), lowest: if signed { f64::MIN } else { 0.0 }, largest_factor: 0.0 }
    }
}

/// A multiple of an amount, added to one cell.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Term {
    /// The cell's action.
    pub action: usize,
    /// The amount's position.
    pub amount: usize,
    /// What the amount is multiplied by.
    pub factor: f64,
}

/// Numbers that are read where their owner keeps them.
#[derive(Clone)]
struct Shared {
    values: &'static [f64],
    _owner: Arc<dyn AsRef<[f64]> + Send + Sync>,
}

impl Shared {
    fn new(owner: Arc<dyn AsRef<[f64]> + Send + Sync>) -> Self {
        // SAFETY: the owner neither moves nor is borrowed mutably while this holds it, and the slice is
        // only lent for as long as this is. Asking the owner for each cell would cost a call.
        Self { values: unsafe { &*std::ptr::from_ref((*owner).as_ref()) }, _owner: owner }
    }
}

/// The cost of each action on each class. Clones share their cells.
#[derive(Clone)]
pub struct Costs {
    constant: Shared,
    actions: usize,
    classes: usize,
    /// The amounts that the cells are linear in. Calls pass just these, unless there are formulas.
    pub(crate) declared: Vec<Declared>,
    pub(crate) formulas: Option<Arc<Formulas>>,
    /// For each class, its terms by action and then by amount.
    pub(crate) terms: Arc<Vec<Vec<Term>>>,
}

impl Costs {
    /// `values` holds one action after another, each with a cost for every class.
    pub fn new(values: &[f64], classes: usize) -> Result<Self> {
        check_sizes(values)?;
        Self::shared(Arc::new(collect(values.iter().copied())?), classes)
    }

    /// As [`Costs::new`], without reading or copying the values. They must be up to 1e300 in size.
    pub fn shared(values: Arc<dyn AsRef<[f64]> + Send + Sync>, classes: usize) -> Result<Self> {
        let constant = Shared::new(values);
        let actions = constant.values.len() / classes.max(1);
        let sized = (2..=MAX_CLASSES).contains(&classes) && (2..=MAX_LABELS).contains(&actions);
        require(
            sized && actions * classes <= MAX_LABELS * MAX_LABELS,
            "a cost matrix is too small or too large",
        )?;
        require(constant.values.len() == actions * classes, WHOLE)?;
        Ok(Self {
            constant,
            actions,
            classes,
            declared: Vec::new(),
            formulas: None,
            terms: Arc::new(vec![Vec::new(); classes]),
        })
    }

    /// Adds `factors`, laid out as in [`Costs::new`], times an amount. Calls then take the amounts
    /// in the order in which they were added. Negative values are refused unless `signed`.
    pub fn with_amount(self, name: &str, signed: bool, factors: &[f64]) -> Result<Self> {
        let (classes, amount) = (self.classes, self.declared.len());
        require(factors.len() == self.actions * classes, WHOLE)?;
        let term = |(cell, &factor)| (cell % classes, Term { action: cell / classes, amount, factor });
        self.with_terms(&[(name, signed)], factors.iter().enumerate().map(term))
    }

    /// Adds several amounts, each a name and whether it is signed, and the terms of the cells that have
    /// some, each with its class.
    pub fn with_terms(
        mut self,
        amounts: &[(&str, bool)],
        terms: impl IntoIterator<Item = (usize, Term)>,
    ) -> Result<Self> {
        require(self.formulas.is_none(), "formulas come after all the terms")?;
        self.declared.extend(amounts.iter().map(|&(name, signed)| Declared::new(name, signed)));
        let by_class = Arc::make_mut(&mut self.terms);
        for (class, term) in terms.into_iter().filter(|(_, term)| term.factor != 0.0) {
            let known =
                class < self.classes && term.action < self.actions && term.amount < self.declared.len();
            require(known, "a term needs a cell and an amount")?;
            check_sizes(&[term.factor])?;
            let largest = &mut self.declared[term.amount].largest_factor;
            *largest = largest.max(term.factor.abs());
            push(&mut by_class[class], term)?;
        }
        by_class.iter_mut().for_each(|terms| terms.sort_by_key(|term| (term.action, term.amount)));
        Ok(self)
    }

    /// The number of actions.
    #[inline]
    pub fn actions(&self) -> usize {
        self.actions
    }

    /// The number of classes.
    #[inline]
    pub fn classes(&self) -> usize {
        self.classes
    }

    #[inline]
    pub(crate) fn is_constant(&self) -> bool {
        self.declared.is_empty()
    }

    /// One action's cells, without their terms.
    #[inline(always)]
    pub(crate) fn constants(&self, action: usize) -> &[f64] {
        &self.constant.values[action * self.classes..][..self.classes]
    }

    #[inline(always)]
    pub(crate) fn constant(&self, action: usize, class: usize) -> f64 {
        self.constant.values[action * self.classes + class]
    }

    #[inline(always)]
    pub(crate) fn cell(&self, action: usize, class: usize, amounts: &[Amount], row: usize) -> f64 {
        let (mut cost, mut terms) = (self.constant(action, class), &self.terms[class][..]);
        if terms.len() > FEW_TERMS {
            terms = &terms[terms_before(terms, action)..];
            terms = &terms[..terms.iter().take_while(|term| term.action == action).count()];
        }
        for term in terms {
            // A select, not a branch: which action a row took is unpredictable.
            let factor = if term.action == action { term.factor } else { 0.0 };
            cost += factor * amounts[term.amount].get(row);
        }
        cost
    }

    /// Writes each action's cost on `class` to `out`.
    #[inline(always)]
    pub(crate) fn cells(&self, class: usize, amounts: &[Amount], row: usize, out: &mut [f64]) {
        for (action, cost) in out.iter_mut().enumerate() {
            *cost = self.constant(action, class);
        }
        for term in &self.terms[class] {
            out[term.action] += term.factor * amounts[term.amount].get(row);
        }
    }

    /// For each class, the least of its cells that have no terms; infinity if all have.
    pub(crate) fn cheapest_fixed(&self) -> Vec<f64> {
        let (mut cheapest, mut next) = (vec![f64::INFINITY; self.classes], vec![0; self.classes]);
        for action in 0..self.actions {
            for (class, (least, &cost)) in cheapest.iter_mut().zip(self.constants(action)).enumerate() {
                let own = self.terms[class][next[class]..].iter().take_while(|term| term.action == action);
                match own.count() {
                    0 => *least = least.min(cost),
                    count => next[class] += count,
                }
            }
        }
        cheapest
    }

    /// The least of a class's cells. `fixed` comes from [`Costs::cheapest_fixed`].
    #[inline(always)]
    pub(crate) fn cheapest(&self, class: usize, fixed: &[f64], amounts: &[Amount], row: usize) -> f64 {
        let mut least = fixed[class];
        for terms in self.terms[class].chunk_by(|a, b| a.action == b.action) {
            let add = |cost, term: &Term| cost + term.factor * amounts[term.amount].get(row);
            let cost = terms.iter().fold(self.constant(terms[0].action, class), add);
            least = if cost < least { cost } else { least };
        }
        least
    }

    /// The number of amounts that a call passes.
    #[inline]
    pub(crate) fn given(&self) -> usize {
        self.formulas.as_ref().map_or(&self.declared, |formulas| &formulas.given).len()
    }

    #[inline]
    pub(crate) fn check_lengths(&self, amounts: &[Amount], rows: usize) -> Result<()> {
        let fits = |amount: &Amount| !matches!(amount, Amount::Each(values) if values.len() != rows);
        require(
            amounts.len() == self.given() && amounts.iter().all(fits),
            "each amount of the costs needs one value, or one for each row",
        )
    }

    #[inline(always)]
    pub(crate) fn check_row(&self, amounts: &[Amount], row: usize) -> Result<()> {
        check_row(&self.declared, amounts, row)
    }

    pub(crate) fn check_rows(&self, amounts: &[Amount], mut rows: Range<usize>) -> Result<()> {
        let valid = |(amount, declared): (&Amount, &Declared)| {
            let allowed = |value: f64| (value >= declared.lowest) & (value <= f64::MAX);
            match amount {
                Amount::Each(values) => {
                    let values = &values[rows.clone()];
                    dispatch!(_ => values.iter().fold(0, |bad, &value| bad | u64::from(!allowed(value)))) == 0
                }
                Amount::All(value) => allowed(*value),
            }
        };
        if amounts.iter().zip(&self.declared).all(valid) {
            return Ok(());
        }
        rows.try_for_each(|row| self.check_row(amounts, row))
    }
}

#[inline(always)]
pub(crate) fn check_row(declared: &[Declared], amounts: &[Amount], row: usize) -> Result<()> {
    for (amount, declared) in amounts.iter().zip(declared) {
        let value = amount.get(row);
        if !(declared.lowest..=f64::MAX).contains(&value) {
            return Err(Error::Amount { row, name: declared.name.clone(), value });
        }
    }
    Ok(())
}

/// How many of a class's terms belong to earlier actions.
#[inline(always)]
fn terms_before(terms: &[Term], action: usize) -> usize {
    let is_earlier = |term: &Term| term.action < action;
    // With one term in each cell, or in all but the diagonal, no search is needed.
    for at in action.saturating_sub(1)..=action {
        if at < terms.len() && !is_earlier(&terms[at]) && terms[..at].last().is_none_or(is_earlier) {
            return at;
        }
    }
    terms.partition_point(is_earlier)
}

fn check_sizes(values: &[f64]) -> Result<()> {
    require(values.iter().all(|value| value.abs() <= MAX_COST), "costs are numbers up to 1e300 in size")
}
