//! How a policy's rows become probabilities for a constant table, which is all that the screens know.

use super::columns::Columns;
use super::exponential::Exponential;
use super::lift::Lift;
use super::regrets::{Noise, Regrets};
use super::screen::{Screen, Validity};
use crate::decide::rule::{BLOCK, Batch, Rule};
use crate::posteriors::Layout;
use crate::{Float, Posteriors, Result};

pub(super) struct Stage {
    exponential: Option<Exponential>,
    lift: Option<Lift>,
    /// For rows of probabilities that the screens will not see as they were given.
    validity: Option<Validity>,
}

impl Stage {
    /// `None` if the policy cannot be screened.
    pub fn new(rule: &Rule) -> Result<Option<(Self, Regrets, Screen)>> {
        let (lift, regrets, mut noise) = match rule.costs.is_constant() {
            true => (None, Regrets::of(rule)?, Noise::default()),
            false => match Lift::new(rule)? {
                Some((lift, regrets, noise)) => (Some(lift), regrets, noise),
                None => return Ok(None),
            },
        };
        let mut exponential = None;
        if let Some(softmax) = &rule.softmax {
            let Some((own, more)) = Exponential::new(rule, softmax) else { return Ok(None) };
            (exponential, noise) = (
                Some(own),
                Noise { relative: noise.relative + more.relative, absolute: noise.absolute + more.absolute },
            );
        }
        let is_plain = exponential.is_none() && lift.is_none();
        let validity = (!is_plain && !rule.takes_logits())
            .then(|| Validity::new(rule.class_of.len(), rule.tolerance, 0.0));
        let screen = Screen::new(&regrets, if is_plain { rule.tolerance } else { f64::INFINITY }, noise);
        Ok(screen.map(|screen| (Self { exponential, lift, validity }, regrets, screen)))
    }

    fn width(&self, given: usize) -> usize {
        self.lift.as_ref().map_or(given, Lift::width)
    }

    /// The most rows in a block of so many columns.
    pub fn block(&self, given: usize, in_place: bool) -> usize {
        if in_place { BLOCK } else { Columns::rows_for(self.width(given)) }
    }

    /// Whether the screens can read such rows as they lie.
    pub fn passes<T: Float>(&self, rows: &Posteriors<T>) -> bool {
        let is_plain = self.exponential.is_none() && self.lift.is_none();
        is_plain && T::SCREENED_IN_PLACE && matches!(rows.layout, Layout::RowMajor | Layout::ColumnMajor)
    }

    /// The block of `len` rows from `start`, in `columns`.
    pub fn apply<'a, T: Float>(
        &self,
        batch: &Batch<T>,
        (start, len): (usize, usize),
        columns: &'a mut Columns,
        doubtful: &mut Vec<usize>,
    ) -> Posteriors<'a, f32> {
        let given = batch.posteriors.columns;
        columns.load(&batch.posteriors.part(start, len), self.width(given));
        if let Some(validity) = self.validity {
            columns.doubt(given, validity, doubtful);
        }
        if let Some(exponential) = &self.exponential {
            exponential.apply(columns, size_of::<T>() == 8);
        }
        match &self.lift {
            Some(lift) => lift.apply(columns, batch.amounts, start, doubtful),
            None => columns.view(0),
        }
    }
}
