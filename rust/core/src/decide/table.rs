//! An actions x classes table, stored so that eight actions are summed at once.

use crate::Result;
use crate::runtime::memory::zeroed;

pub(crate) struct Table {
    classes: usize,
    /// Group after group of eight actions; within a group, class after class.
    cells: Vec<[f64; 8]>,
}

impl Table {
    pub fn from_fn(actions: usize, classes: usize, cell: impl Fn(usize, usize) -> f64) -> Result<Self> {
        let mut cells = zeroed::<[f64; 8]>(actions.div_ceil(8) * classes)?;
        for action in 0..actions {
            for (class, group) in cells[action / 8 * classes..][..classes].iter_mut().enumerate() {
                group[action % 8] = cell(action, class);
            }
        }
        Ok(Self { classes, cells })
    }

    #[inline(always)]
    pub fn get(&self, action: usize, class: usize) -> f64 {
        self.cells[action / 8 * self.classes + class][action % 8]
    }

    /// Actions `8 * group..8 * group + 8`, class by class. Those past the end are 0.
    #[inline(always)]
    pub fn group(&self, group: usize) -> &[[f64; 8]] {
        &self.cells[group * self.classes..][..self.classes]
    }
}
