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
mod tiny;
mod tree;

use binary::Binary;
use columns::Columns;
use lift::Lift;
use open::Open;
use regrets::{Noise, Regrets};
use screens::Screens;
use tiny::Tiny;

use super::exact::Exact;
use super::rule::{BLOCK, Batch, Rule};
use crate::simd::Destination;
use crate::{Float, Result};

pub(super) struct Kernel {
    /// Tried first.
    tiny: Option<Box<Tiny>>,
    main: Main,
}

enum Main {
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

impl Scratch<'_> {
    pub fn write_to(&mut self, destination: Destination) {
        self.screens.destination = destination;
    }
}

impl Main {
    fn new(rule: &Rule) -> Result<Self> {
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
}

impl Kernel {
    pub fn new(rule: &Rule) -> Result<Self> {
        let main = Main::new(rule)?;
        // With amounts, the binary kernel waits on memory already.
        let wanted = rule.costs.is_constant() || !matches!(main, Main::Binary(_));
        Ok(Self { tiny: Tiny::new(rule).filter(|_| wanted).map(Box::new), main })
    }

    pub fn is_tiny(&self) -> bool {
        self.tiny.is_some()
    }

    pub fn is_exact(&self) -> bool {
        matches!(self.main, Main::Exact)
    }

    pub fn name(&self) -> &'static str {
        match &self.main {
            Main::Binary(_) => "binary",
            Main::Direct(screens) | Main::Lifted(_, screens) => screens.name(),
            Main::Exact => "exact",
        }
    }

    /// The most rows that one call of `decide` takes.
    pub fn block(&self) -> usize {
        match &self.main {
            Main::Lifted(lift, _) => Columns::rows_for(lift.width()),
            _ => BLOCK,
        }
    }

    /// As `decide`, for the smallest matrices, straight into the output. False if it leaves the block alone.
    pub fn decide_tiny<'a, T: Float>(
        &self,
        rule: &'a Rule,
        batch: &Batch<T>,
        (start, out): (usize, &mut [u64]),
        settled: &mut [u16],
        Scratch { open, exact, .. }: &mut Scratch<'a>,
    ) -> Result<bool> {
        // The binary kernel needs no conversion of `f64`, and ties cost it nothing.
        let tiny = self.tiny.as_ref().filter(|_| size_of::<T>() < 8 || !matches!(self.main, Main::Binary(_)));
        open.clear();
        if !tiny.is_some_and(|tiny| tiny.decide(batch, (start, out), &mut open.rows)) {
            return Ok(false);
        }
        open.settle(rule, batch, (start, settled), exact)?;
        open.rows.iter().for_each(|&row| out[row] = settled[row].into());
        Ok(true)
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
        match &self.main {
            Main::Binary(binary) => open.rows.extend(binary.decide(rule, batch, start, out)..out.len()),
            Main::Direct(screens) if Screens::reads(&block) => screens.decide(&block, out, open, scratch),
            Main::Direct(screens) => {
                columns.load(&block, block.columns);
                screens.decide(&columns.view(0), out, open, scratch);
            }
            Main::Lifted(lift, screens) => {
                columns.load(&block, lift.width());
                let lifted = lift.apply(columns, batch.amounts, start, &mut open.doubtful);
                screens.decide(&lifted, out, open, scratch);
            }
            Main::Exact => open.rows.extend(0..out.len()),
        }
        open.settle(rule, batch, (start, out), exact)
    }
}
