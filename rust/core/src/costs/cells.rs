//! Cost matrices whose cells may be linear in amounts that differ by row.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

use super::amounts::{Amount, Declared};
use super::formula::{Formula, Variable};
use super::print::in_full;
use super::program::{Programs, Work};
use crate::Result;
use crate::error::{refuse, require};
use crate::numeric::simd::dispatch;
use crate::runtime::memory::{collect, push};

/// The most actions that a matrix may have. It may have the square of this in cells.
pub const MAX_LABELS: usize = 16_384;
/// The most classes.
pub const MAX_CLASSES: usize = 1 << 20;
const MAX_COST: f64 = 1e300;
const WHOLE: &str = "a cost matrix has one value for each action and class";
/// A class with more terms is searched for those of a cell.
const FEW_TERMS: usize = 6;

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

/// The number of a cell, a variable, and its factor there.
pub(crate) type CellTerm = (usize, Variable, f64);

/// Numbers that are read where their owner keeps them.
#[derive(Clone)]
struct Shared {
    values: &'static [f64],
    owner: Arc<dyn AsRef<[f64]> + Send + Sync>,
}

impl Shared {
    fn new(owner: Arc<dyn AsRef<[f64]> + Send + Sync>) -> Self {
        // SAFETY: the owner neither moves nor is borrowed mutably while this holds it, and the slice is
        // only lent for as long as this is. Asking the owner for each cell would cost a call.
        Self { values: unsafe { &*std::ptr::from_ref((*owner).as_ref()) }, owner }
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
    pub(crate) formulas: Option<Arc<Programs>>,
    /// For each class, its terms by action, and then in the order of their variables.
    pub(crate) terms: Arc<Vec<Vec<Term>>>,
}

impl Costs {
    /// `values` holds one action after another, each with a cost for every class.
    pub fn new(values: &[f64], classes: usize) -> Result<Self> {
        values.iter().copied().try_for_each(Self::check_size)?;
        Self::shared(Arc::new(collect(values.iter().copied())?), classes)
    }

    /// As [`Costs::new`], for cells that may depend on amounts. Calls take those in the order of their names.
    pub fn from_formulas(cells: &[Formula], classes: usize) -> Result<Self> {
        let numbered = cells.iter().enumerate();
        let terms =
            numbered.flat_map(|(at, cell)| cell.terms().iter().map(move |term| (at, term.0.clone(), term.1)));
        cells.iter().map(Formula::constant).try_for_each(Self::check_size)?;
        Self::from_terms(collect(cells.iter().map(Formula::constant))?, classes, collect(terms)?)
    }

    /// The constants have been checked. The factors of a variable that is repeated in a cell are added.
    pub(crate) fn from_terms(constants: Vec<f64>, classes: usize, terms: Vec<CellTerm>) -> Result<Self> {
        let terms = merged(terms);
        let variables = BTreeSet::from_iter(terms.iter().map(|term| &term.1));
        Self::shared(Arc::new(constants), classes)?
            .over(&Vec::from_iter(variables.into_iter().cloned()), &terms)
    }

    /// These constants with other terms. Each term numbers the first of the `variables` that is its own.
    pub(crate) fn over(&self, variables: &[Variable], terms: &[CellTerm]) -> Result<Self> {
        let (mut places, classes) = (BTreeMap::new(), self.classes);
        variables.iter().enumerate().for_each(|(at, variable)| _ = places.entry(variable).or_insert(at));
        let placed = terms.iter().map(|&(cell, ref variable, factor)| {
            (cell % classes, Term { action: cell / classes, amount: places[variable], factor })
        });
        Self::shared(self.constant.owner.clone(), classes)?.with_terms(variables, placed)
    }

    pub(crate) fn cell_terms(&self) -> impl Iterator<Item = CellTerm> {
        self.terms.iter().enumerate().flat_map(move |(class, terms)| {
            let variable = |term: &Term| self.declared[term.amount].variable.clone();
            terms.iter().map(move |term| (term.action * self.classes + class, variable(term), term.factor))
        })
    }

    #[inline]
    pub(crate) fn check_size(value: f64) -> Result<()> {
        if value.abs() <= MAX_COST {
            return Ok(());
        }
        refuse!("costs are numbers up to 1e300 in size, but one is {}", in_full(value))
    }

    /// As [`Costs::new`], without reading or copying the values. They must be up to 1e300 in size.
    pub fn shared(values: Arc<dyn AsRef<[f64]> + Send + Sync>, classes: usize) -> Result<Self> {
        let constant = Shared::new(values);
        let actions = constant.values.len() / classes.max(1);
        check_shape(actions, classes)?;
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
        self.with_terms(&[Variable::column(name, signed)], factors.iter().enumerate().map(term))
    }

    /// Adds several variables, and the terms of the cells that have some, each with its class.
    pub fn with_terms(
        mut self,
        variables: &[Variable],
        terms: impl IntoIterator<Item = (usize, Term)>,
    ) -> Result<Self> {
        require(self.formulas.is_none(), "formulas come after all other amounts")?;
        self.declared.extend(variables.iter().cloned().map(Declared::new));
        let variables: Vec<_> = self.variables().cloned().collect();
        let columns = Variable::columns_of(&variables)?;
        if variables.iter().any(|variable| variable.parts().is_some()) {
            self.formulas = Some(Arc::new(Programs::new(&variables, columns)));
        }
        let by_class = Arc::make_mut(&mut self.terms);
        for (class, term) in terms.into_iter().filter(|(_, term)| term.factor != 0.0) {
            let known =
                class < self.classes && term.action < self.actions && term.amount < self.declared.len();
            require(known, "a term needs a cell and an amount")?;
            Self::check_size(term.factor)?;
            let largest = &mut self.declared[term.amount].largest_factor;
            *largest = largest.max(term.factor.abs());
            push(&mut by_class[class], term)?;
        }
        by_class
            .iter_mut()
            .for_each(|terms| terms.sort_by_key(|term| (term.action, &variables[term.amount])));
        Ok(self)
    }

    /// What the cells are linear in.
    pub fn variables(&self) -> impl Iterator<Item = &Variable> {
        self.declared.iter().map(|declared| &declared.variable)
    }

    /// For each class, the terms of its cells. They number the [`Costs::variables`].
    pub fn terms(&self) -> &[Vec<Term>] {
        &self.terms
    }

    /// The amounts that calls pass, in order.
    pub fn amounts(&self) -> impl ExactSizeIterator<Item = &Variable> {
        let given = self.formulas.as_ref().map_or(&self.declared, |formulas| &formulas.given);
        given.iter().map(|declared| &declared.variable)
    }

    /// The cost of one action on one class. It panics if there is no such cell.
    pub fn formula(&self, action: usize, class: usize) -> Formula {
        let terms = self.terms[class][terms_before(&self.terms[class], action)..].iter();
        let named = |term: &Term| (self.declared[term.amount].variable.clone(), term.factor);
        Formula::new(
            self.constant(action, class),
            terms.take_while(|term| term.action == action).map(named).collect(),
        )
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
    pub fn constants(&self, action: usize) -> &[f64] {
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

    #[inline]
    pub(crate) fn check_lengths(&self, amounts: &[Amount], rows: usize) -> Result<()> {
        let fits = |amount: &Amount| !matches!(amount, Amount::Each(values) if values.len() != rows);
        require(
            amounts.len() == self.amounts().len() && amounts.iter().all(fits),
            "each amount of the costs needs one value, or one for each row",
        )
    }

    #[inline(always)]
    pub(crate) fn check_row(&self, amounts: &[Amount], row: usize) -> Result<()> {
        match amounts.iter().zip(&self.declared).find(|(amount, declared)| !declared.admits(amount.get(row)))
        {
            Some((amount, declared)) => Err(declared.refusal(amount.get(row), row)),
            None => Ok(()),
        }
    }

    pub(crate) fn check_rows(&self, amounts: &[Amount], mut rows: Range<usize>) -> Result<()> {
        let valid = |(amount, declared): (&Amount, &Declared)| {
            let allowed = |value: f64| declared.admits(value);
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

    /// Runs `work` on `rows`: all at once, unless there are formulas. A row with any bad amount has NaN in
    /// a derived one.
    pub(crate) fn in_blocks(&self, given: &[Amount], rows: Range<usize>, work: &mut Work) -> Result<()> {
        match &self.formulas {
            Some(formulas) => formulas.in_blocks(given, rows, work),
            None => work(given, rows, 0),
        }
    }

    /// As [`Costs::in_blocks`], for one row.
    #[inline]
    pub(crate) fn for_one_row<R>(
        &self,
        given: &[Amount],
        work: impl FnOnce(&[Amount]) -> Result<R>,
    ) -> Result<R> {
        match &self.formulas {
            Some(formulas) => formulas.for_one_row(given, work),
            None => work(given),
        }
    }

    /// As [`Costs::in_blocks`], and refuses bad amounts first.
    pub(crate) fn in_checked_blocks(
        &self,
        given: &[Amount],
        rows: Range<usize>,
        work: &mut Work,
    ) -> Result<()> {
        self.in_blocks(given, rows, &mut |amounts, rows, first| {
            self.check_rows(amounts, rows.clone())?;
            work(amounts, rows, first)
        })
    }
}

/// With the factors of a variable that is repeated in a cell added up, in the order given.
pub(crate) fn merged(mut terms: Vec<CellTerm>) -> Vec<CellTerm> {
    terms.sort_by(|a, b| (a.0, &a.1).cmp(&(b.0, &b.1)));
    terms.dedup_by(|later, first| {
        (later.0 == first.0 && later.1 == first.1).then(|| first.2 += later.2).is_some()
    });
    terms.retain(|term| term.2 != 0.0);
    terms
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

pub(crate) fn check_shape(actions: usize, classes: usize) -> Result<()> {
    let sized = (2..=MAX_CLASSES).contains(&classes) && (2..=MAX_LABELS).contains(&actions);
    require(
        sized && actions * classes <= MAX_LABELS * MAX_LABELS,
        "a cost matrix has from 2 to 16,384 actions, from 2 to 1,048,576 classes and at most 16,384^2 cells",
    )
}
