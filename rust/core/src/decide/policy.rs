//! Costs prepared for deciding, and the decision on one row.

use std::sync::OnceLock;

use super::kernels::{Kernel, Ranker, Scratch};
use super::rule::{Batch, Rule};
use crate::decide::table::Table;
use crate::error::require;
use crate::runtime::nanos;
use crate::runtime::threads::Split;
use crate::{Amount, CostMatrix, Costs, Entries, Float, Options, Posteriors, Result, Settings};

/// Costs, prepared for deciding. A row's decision depends on the row and the policy alone: not on
/// the batch, the layout, the number of threads or the CPU.
pub struct Policy {
    settings: Settings,
    pub(crate) rule: Rule,
    pub(super) kernel: Kernel,
    /// These two are built when they are first needed.
    pub(super) money: OnceLock<Table>,
    pub(super) ranker: OnceLock<Ranker>,
}

impl Policy {
    /// Prepares the regrets, and picks a kernel for the matrix's size and structure.
    pub fn new(costs: impl Into<CostMatrix>, options: Options) -> Result<Self> {
        Self::planned(Settings::new(costs.into(), options)?)
    }

    fn planned(settings: Settings) -> Result<Self> {
        let policy = Self::from_settings(settings)?;
        policy.plan().map(|()| policy)
    }

    /// Looks for structure in a large matrix, unless that has been done. It changes no decision.
    pub fn plan(&self) -> Result<()> {
        self.kernel.plan(&self.rule)
    }

    /// As [`Policy::new`], for a policy that may see only a few rows: [`Policy::plan`] waits for a large batch.
    pub fn from_settings(settings: Settings) -> Result<Self> {
        let rule = Rule::new(&settings)?;
        Ok(Self {
            kernel: Kernel::new(&rule)?,
            settings,
            rule,
            money: OnceLock::new(),
            ranker: OnceLock::new(),
        })
    }

    /// The policy in a file that Python or Rust wrote, of any version.
    pub fn from_json(text: &str) -> Result<Self> {
        Self::planned(Settings::read(text, &[])?)
    }

    /// The policy's file.
    pub fn to_json(&self) -> String {
        self.settings.write(false)
    }

    /// Its labelled costs and its options.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// The costs in money. For the amounts that calls pass, see [`Settings::amounts`].
    pub fn costs(&self) -> &Costs {
        self.settings.matrix().costs()
    }

    /// The number of columns that posteriors must have.
    pub fn columns(&self) -> usize {
        self.rule.class_of.len()
    }

    /// The kernels that batches may pass through, in order. For diagnostics; the names may change.
    pub fn kernel(&self) -> String {
        self.kernel.names().join(", ")
    }

    /// A rough time for deciding one row of a batch.
    pub fn nanos_per_row(&self) -> f64 {
        let costs = self.costs();
        let per_cell = if self.kernel.is_exact() { nanos::VARYING_PRODUCT } else { nanos::SCREENED_PRODUCT };
        let per_entry = nanos::ENTRY * if self.rule.softmax.is_some() { 2.0 } else { 1.0 };
        nanos::SCAN + costs.classes() as f64 * (per_entry + per_cell * costs.actions() as f64)
    }

    #[inline]
    pub(crate) fn batch<'a>(
        &self,
        posteriors: Posteriors<'a>,
        amounts: &'a [Amount<'a>],
    ) -> Result<Batch<'a>> {
        self.rule.costs.check_lengths(amounts, posteriors.rows)?;
        self.beliefs(posteriors, amounts)
    }

    /// A batch that will meet no costs. `amounts` stand in for those of the cells.
    #[inline]
    pub(crate) fn beliefs<'a>(
        &self,
        posteriors: Posteriors<'a>,
        amounts: &'a [Amount<'a>],
    ) -> Result<Batch<'a>> {
        require(posteriors.columns == self.columns(), "the posteriors have the wrong number of columns")?;
        Ok(Batch { posteriors: Posteriors { log_odds: self.rule.takes_logits(), ..posteriors }, amounts })
    }

    /// The position of the cheapest action for one row.
    #[inline]
    pub fn decide_one<T: Float>(&self, row: &[T], amounts: &[Amount]) -> Result<usize> {
        let quick = self.decide_if_clear(T::entries(row)).filter(|_| amounts.is_empty());
        quick.map_or_else(|| self.decide_row(&Posteriors::one_row(row), amounts), Ok)
    }

    /// As [`Policy::decide_one`], if the costs have no amounts and a quick screen is sure of the row.
    #[inline]
    pub fn decide_if_clear(&self, row: Entries) -> Option<usize> {
        self.kernel.decide_alone(row).map(usize::from)
    }

    pub(crate) fn decide_row(&self, row: &Posteriors, amounts: &[Amount]) -> Result<usize> {
        let batch = self.batch(*row, amounts)?;
        self.rule.costs.for_one_row(amounts, |amounts| self.decide_first(&Batch { amounts, ..batch }))
    }

    #[inline]
    fn decide_first(&self, batch: &Batch) -> Result<usize> {
        if let Some(action) = self.kernel.decide_ruled(&self.rule, batch) {
            return Ok(action.into());
        }
        if self.rule.is_small() {
            return self.rule.decide(batch, 0).or_else(|error| self.rule.fall_back(error)).map(usize::from);
        }
        let mut out = [0];
        self.kernel.decide(&self.rule, batch, 0, &mut out, &mut Scratch::default())?;
        Ok(out[0].into())
    }

    /// A split for work that takes each row through the exact kernel `passes` times.
    pub(crate) fn exact_split(&self, rows: usize, passes: usize) -> Split {
        let slowness = nanos::EXACT_OVER_SCREENED * if self.rule.costs.is_constant() { 1.0 } else { 4.0 };
        Split::new(rows, slowness * passes as f64 * self.nanos_per_row(), 8)
    }
}
