//! The choice among the kernels, and how a block of rows passes through them.

mod binary;
mod columns;
mod lift;
mod narrow;
mod open;
mod product;
mod regrets;
mod screen;
mod screens;
mod shortcut;
mod tree;

use binary::Binary;
use columns::Columns;
use lift::Lift;
use open::Open;
use regrets::{Noise, Regrets};
use screens::Screens;

use super::exact::Exact;
use super::rule::{BLOCK, Batch, Rule};
use crate::{Float, Result};

pub(super) enum Kernel {
    Binary(Box<Binary>),
    /// Constant costs.
    Direct(Screens),
    /// Costs with amounts, as constant ones on more columns.
    Lifted(Lift, Screens),
    Exact,
}

/// Buffers that one thread reuses from block to block. They are allocated on first use.
#[derive(Default)]
pub(super) struct Scratch<'a> {
    open: Open,
    exact: Option<Exact<'a>>,
    screens: screens::Scratch,
    columns: Columns,
}

impl Kernel {
    pub fn new(rule: &Rule) -> Result<Self> {
        if let Some(binary) = Binary::new(rule) {
            return Ok(Self::Binary(Box::new(binary)));
        }
        let screened = if rule.costs.is_constant() {
            Screens::new(&Regrets::of(rule)?, rule.tolerance, Noise::default())?.map(Self::Direct)
        } else if let Some((lift, regrets, noise)) = Lift::new(rule)? {
            Screens::new(&regrets, f64::INFINITY, noise)?.map(|screens| Self::Lifted(lift, screens))
        } else {
            None
        };
        Ok(screened.unwrap_or(Self::Exact))
    }

    pub fn name(&self) -> &'static str {
        match self {
            Self::Binary(_) => "binary",
            Self::Direct(screens) | Self::Lifted(_, screens) => screens.name(),
            Self::Exact => "exact",
        }
    }

    /// The most rows that one call of `decide` takes.
    pub fn block(&self) -> usize {
        match self {
            Self::Lifted(lift, _) => Columns::rows_for(lift.width()),
            _ => BLOCK,
        }
    }

    /// Decides rows `start..start + out.len()`.
    pub fn decide<'a, T: Float>(
        &self,
        rule: &'a Rule,
        batch: &Batch<T>,
        start: usize,
        out: &mut [u16],
        Scratch { open, exact, screens: scratch, columns }: &mut Scratch<'a>,
    ) -> Result<()> {
        let block = batch.posteriors.part(start, out.len());
        open.clear();
        match self {
            Self::Binary(binary) => open.rows.extend(binary.decide(rule, batch, start, out)..out.len()),
            Self::Direct(screens) if Screens::reads(&block) => screens.decide(&block, out, open, scratch),
            Self::Direct(screens) => {
                columns.load(&block, block.columns);
                screens.decide(&columns.view(0), out, open, scratch);
            }
            Self::Lifted(lift, screens) => {
                columns.load(&block, lift.width());
                let lifted = lift.apply(columns, batch.amounts, start, &mut open.doubtful);
                screens.decide(&lifted, out, open, scratch);
            }
            Self::Exact => open.rows.extend(0..out.len()),
        }
        open.settle(rule, batch, (start, out), exact)
    }
}
