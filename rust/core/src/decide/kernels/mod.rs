//! The choice among the kernels, and how a block of rows passes through them.

mod binary;
mod columns;
mod exponential;
mod lift;
mod narrow;
mod odds;
mod open;
mod product;
mod ranker;
mod regrets;
mod screen;
mod screens;
mod shortcut;
mod stage;
mod tiny;
mod tree;

use binary::Binary;
use columns::Columns;
use odds::Odds;
use open::Open;
pub(super) use ranker::Ranker;
use screens::Screens;
use stage::Stage;
use tiny::Tiny;

use super::exact::Exact;
use super::posteriors::{Wide, with_rows};
use super::rule::{BLOCK, Batch, Rule};
use crate::numeric::simd::Destination;
use crate::{Posteriors, Result};

pub(super) struct Kernel {
    /// These two are tried first.
    tiny: Option<Box<Tiny>>,
    odds: Option<Odds>,
    main: Main,
}

enum Main {
    Binary(Box<Binary>),
    Screened(Stage, Screens),
    Exact,
}

/// Buffers that one thread reuses from block to block. They are allocated on first use.
#[derive(Default)]
pub(super) struct Scratch<'a> {
    open: Open,
    exact: Option<Exact<'a>>,
    screens: screens::Scratch,
    columns: Columns,
    ranking: ranker::Buffers,
    widened: Vec<f32>,
}

impl Scratch<'_> {
    /// The number of rows that fell back.
    pub fn fallen(&self) -> usize {
        self.open.fallen
    }

    pub fn write_to(&mut self, destination: Destination) {
        self.screens.destination = destination;
    }
}

impl Main {
    fn new(rule: &Rule) -> Result<Self> {
        if let Some(binary) = Binary::new(rule) {
            return Ok(Self::Binary(Box::new(binary)));
        }
        Ok(match Stage::new(rule)? {
            Some((stage, regrets, screen)) => Self::Screened(stage, Screens::new(&regrets, screen)?),
            None => Self::Exact,
        })
    }
}

impl Kernel {
    pub fn new(rule: &Rule) -> Result<Self> {
        Ok(Self { tiny: Tiny::new(rule).map(Box::new), odds: Odds::new(rule), main: Main::new(rule)? })
    }

    pub fn is_tiny(&self) -> bool {
        self.tiny.is_some() || self.odds.is_some()
    }

    pub fn is_exact(&self) -> bool {
        matches!(self.main, Main::Exact)
    }

    /// Those that a batch may pass through, in order.
    pub fn names(&self) -> Vec<&'static str> {
        let first = [self.tiny.as_ref().map(|_| "tiny"), self.odds.map(|_| "odds")];
        let main = match &self.main {
            Main::Binary(_) => vec!["binary"],
            Main::Screened(_, screens) => screens.names(),
            Main::Exact => vec!["exact"],
        };
        first.into_iter().flatten().chain(main).collect()
    }

    /// The most rows that one call of `decide` takes.
    pub fn block(&self, rows: &Posteriors) -> usize {
        match &self.main {
            Main::Screened(stage, _) => {
                stage.block(rows.columns, stage.passes(rows.layout) && !rows.is_half())
            }
            _ => BLOCK,
        }
    }

    /// As `decide`, for the smallest matrices, straight into the output. False if it leaves the block alone.
    pub fn decide_tiny<'a>(
        &self,
        rule: &'a Rule,
        batch: &Batch,
        (start, out): (usize, &mut [u64]),
        settled: &mut [u16],
        Scratch { open, exact, widened, .. }: &mut Scratch<'a>,
    ) -> Result<bool> {
        let block = batch.posteriors.part(start, out.len()).wide(widened);
        // On constant costs the binary kernel is as fast for `f64`, and ties cost it nothing.
        let is_beaten = matches!(block, Wide::Double(_))
            && rule.costs.is_constant()
            && matches!(self.main, Main::Binary(_));
        let tiny = self.tiny.as_ref().filter(|_| !is_beaten);
        open.clear();
        let screened = with_rows!(block, rows => match self.odds {
            Some(odds) => odds.decide(rows, out, &mut open.rows),
            None => tiny.is_some_and(|tiny| tiny.decide(rows, (batch.amounts, start), out, &mut open.rows)),
        });
        if !screened {
            return Ok(false);
        }
        open.settle(rule, batch, (start, settled), exact)?;
        open.rows.iter().for_each(|&row| out[row] = settled[row].into());
        Ok(true)
    }

    /// Decides rows `start..start + out.len()`.
    pub fn decide<'a>(
        &self,
        rule: &'a Rule,
        batch: &Batch,
        start: usize,
        out: &mut [u16],
        Scratch { open, exact, screens: scratch, columns, widened, .. }: &mut Scratch<'a>,
    ) -> Result<()> {
        let (block, amounts) =
            (batch.posteriors.part(start, out.len()).wide(widened), (batch.amounts, start));
        open.clear();
        match &self.main {
            Main::Binary(binary) => open
                .rows
                .extend(with_rows!(block, rows => binary.decide(rule, rows, amounts, out))..out.len()),
            Main::Screened(stage, screens) if stage.passes(with_rows!(block, rows => rows.layout)) => {
                with_rows!(block, rows => screens.decide(&rows, out, open, scratch))
            }
            Main::Screened(stage, screens) => {
                let staged = stage.apply(block, amounts, columns, &mut open.doubtful);
                screens.decide(&staged, out, open, scratch);
            }
            Main::Exact => open.rows.extend(0..out.len()),
        }
        open.settle(rule, batch, (start, out), exact)
    }
}
