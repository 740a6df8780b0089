//! The constant table that the screens are built from.

use crate::Result;
use crate::decide::rule::Rule;
use crate::runtime::memory::with_room;

/// How far the rows that a screen is given may be from those that the rule sees.
#[derive(Clone, Copy, Default)]
pub(super) struct Noise {
    /// As a share of each entry.
    pub relative: f64,
    /// In an expected cost, as a share of the largest regret times the row's sum.
    pub absolute: f64,
}

pub(super) struct Regrets {
    pub actions: usize,
    pub columns: usize,
    pub largest: f64,
    /// Action after action. None is negative, and each column has a 0.
    cells: Vec<f64>,
}

impl Regrets {
    /// `fill` appends one action's regrets.
    pub fn new(actions: usize, columns: usize, mut fill: impl FnMut(usize, &mut Vec<f64>)) -> Result<Self> {
        let mut cells = with_room(actions * columns)?;
        (0..actions).for_each(|action| fill(action, &mut cells));
        let largest = cells.iter().fold(0.0, |a, &b| if b > a { b } else { a });
        Ok(Self { actions, columns, largest, cells })
    }

    /// Those of constant costs.
    pub fn of(rule: &Rule) -> Result<Self> {
        Self::new(rule.costs.actions(), rule.class_of.len(), |action, cells| {
            let constants = rule.costs.constants(action);
            cells.extend(rule.class_of.iter().map(|&class| constants[class] - rule.cheapest[class]));
        })
    }

    #[inline(always)]
    pub fn row(&self, action: usize) -> &[f64] {
        &self.cells[action * self.columns..][..self.columns]
    }

    #[inline(always)]
    pub fn get(&self, action: usize, column: usize) -> f64 {
        self.cells[action * self.columns + column]
    }
}
