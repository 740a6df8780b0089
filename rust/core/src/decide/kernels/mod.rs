//! The choice among the kernels, and how a block of rows passes through them.

mod binary;
mod chain;
mod columns;
mod exponential;
mod gates;
mod lift;
mod load;
mod lone;
mod medium;
mod narrow;
mod odds;
mod open;
mod product;
mod ranker;
mod recurrence;
mod regrets;
mod screen;
mod shortcut;
mod sigmoid;
mod stage;
mod tiny;

use binary::Binary;
use chain::{Origin, Screens};
use columns::Columns;
use lone::Lone;
pub(super) use odds::Odds;
use open::Open;
use product::tile::{Ahead, TILE};
pub(super) use ranker::Ranker;
use stage::Stage;
use tiny::Tiny;

use super::exact::Exact;
use super::posteriors::{Layout, Wide, with_rows};
use super::rule::{BLOCK, Batch, Rule};
use crate::numeric::simd::Destination;
use crate::{Entries, Posteriors, Result};

pub(super) struct Kernel {
    /// These two are tried first.
    tiny: Option<Box<Tiny>>,
    odds: Option<Odds>,
    main: Main,
    /// For a row alone, where there are conditions and no other amounts.
    ruled: Option<Box<Lone>>,
}

enum Main {
    Binary(Box<Binary>),
    Screened(Box<Stage>, Screens, Option<Box<Lone>>),
    Exact,
}

/// Buffers that one thread reuses from block to block. They are allocated on first use.
#[derive(Default)]
pub(super) struct Scratch<'a> {
    open: Open,
    exact: Option<Exact<'a>>,
    screens: chain::Scratch,
    columns: Columns,
    ranking: ranker::Buffers,
    widened: Vec<f32>,
    /// For a batch whose amounts repeat.
    pub odds: Option<&'a Odds>,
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
            Some((stage, regrets, screen)) => {
                let lone = stage.lone(&regrets, screen).map(Box::new);
                Self::Screened(Box::new(stage), Screens::new(&regrets, screen)?, lone)
            }
            None => Self::Exact,
        })
    }
}

impl Kernel {
    pub fn new(rule: &Rule) -> Result<Self> {
        let ruled = Stage::lone_under_conditions(rule)?.map(Box::new);
        Ok(Self { tiny: Tiny::new(rule).map(Box::new), odds: Odds::new(rule), main: Main::new(rule)?, ruled })
    }

    /// Looks for structure in the table, unless that has been done.
    pub fn plan(&self, rule: &Rule) -> Result<()> {
        if let Main::Screened(_, screens, _) = &self.main
            && screens.lacks_plan()
            && let Some((_, regrets, screen)) = Stage::new(rule)?
        {
            screens.plan(&regrets, screen)?;
        }
        Ok(())
    }

    /// The decision for a row alone, if a screen is sure of it.
    #[inline]
    pub fn decide_alone(&self, row: Entries) -> Option<u16> {
        if let Main::Screened(_, _, Some(lone)) = &self.main { lone.decide(row, &[]) } else { None }
    }

    /// As `decide_alone`, for the first row of a batch whose amounts are just conditions.
    #[inline]
    pub fn decide_ruled(&self, rule: &Rule, batch: &Batch) -> Option<u16> {
        let (lone, mut forbidden) = (self.ruled.as_ref()?, [0; 64]);
        rule.check_amounts(batch.amounts, 0).ok().filter(|()| batch.posteriors.layout == Layout::RowMajor)?;
        for action in rule.forbidden(batch.amounts, 0) {
            *forbidden.get_mut(action / 16)? |= 1 << (action % 16);
        }
        lone.decide(batch.posteriors.data, &forbidden)
    }

    pub fn is_tiny(&self, scratch: &Scratch) -> bool {
        self.tiny.is_some() || self.odds.is_some() || scratch.odds.is_some()
    }

    pub fn is_exact(&self) -> bool {
        matches!(self.main, Main::Exact)
    }

    /// Those that a batch may pass through, in order.
    pub fn names(&self) -> Vec<&'static str> {
        let first = [self.tiny.as_ref().map(|_| "tiny"), self.odds.as_ref().map(|_| "odds")];
        let main = match &self.main {
            Main::Binary(_) => vec!["binary"],
            Main::Screened(_, screens, _) => screens.names(),
            Main::Exact => vec!["exact"],
        };
        first.into_iter().flatten().chain(main).collect()
    }

    /// The most rows that one call of `decide` takes.
    pub fn block(&self, rows: &Posteriors) -> usize {
        match &self.main {
            Main::Screened(stage, ..) => {
                stage.block(rows.columns, stage.passes(rows.layout) && !rows.is_half())
            }
            _ => BLOCK,
        }
    }

    /// Whether `decide_given` can spare working out the conditions.
    pub fn reads_given(&self) -> bool {
        self.tiny.as_ref().is_some_and(|tiny| tiny.reads_given())
    }

    /// As `decide_tiny`, on the amounts that the call passed. It leaves some rows in `open`.
    pub fn decide_given(
        &self,
        batch: &Batch,
        (start, out): (usize, &mut [u64]),
        open: &mut Vec<usize>,
        scratch: &mut Scratch,
    ) -> bool {
        let block = batch.posteriors.part(start, out.len()).wide(&mut scratch.widened);
        open.clear();
        let Some(tiny) = &self.tiny else { return false };
        let block = tiny.believed(block, &mut scratch.columns);
        with_rows!(block, rows => tiny.decide_given(rows, (batch.amounts, start), out, open))
    }

    /// As `decide`, for the smallest matrices, straight into the output. False if it leaves the block alone.
    pub fn decide_tiny<'a>(
        &self,
        rule: &'a Rule,
        batch: &Batch,
        (start, out): (usize, &mut [u64]),
        settled: &mut [u16],
        Scratch { open, exact, columns, widened, odds, .. }: &mut Scratch<'a>,
    ) -> Result<bool> {
        let block = batch.posteriors.part(start, out.len()).wide(widened);
        // On constant costs the binary kernel is as fast for `f64`, and ties cost it nothing.
        let is_beaten = matches!(block, Wide::Double(_))
            && rule.costs.is_constant()
            && matches!(self.main, Main::Binary(_));
        let tiny = self.tiny.as_ref().filter(|_| !is_beaten);
        open.clear();
        let screened = match (odds.or(self.odds.as_ref()), tiny) {
            (Some(odds), _) => with_rows!(block, rows => odds.decide(rows, start, out, &mut open.rows)),
            (None, Some(tiny)) => {
                let block = tiny.believed(block, columns);
                with_rows!(block, rows => tiny.decide(rows, (batch.amounts, start), out, &mut open.rows))
            }
            (None, None) => false,
        };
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
        let is_exact = matches!(block, Wide::Single(rows) if !matches!(rows.layout, Layout::Single(_)));
        let origin = |lead| Origin { is_exact, ahead: with_rows!(block, rows => Ahead::new(&rows, lead)) };
        open.clear();
        match &self.main {
            Main::Binary(binary) => open
                .rows
                .extend(with_rows!(block, rows => binary.decide(rule, rows, amounts, out))..out.len()),
            Main::Screened(stage, screens, _) if stage.passes(with_rows!(block, rows => rows.layout)) => {
                with_rows!(block, rows => screens.decide((&rows, origin(4 * TILE)), out, open, scratch))
            }
            Main::Screened(stage, screens, _) => {
                let staged = stage.apply(block, amounts, columns, &mut open.doubtful);
                screens.decide((&staged, origin(out.len())), out, open, scratch);
            }
            Main::Exact => open.rows.extend(0..out.len()),
        }
        open.settle(rule, batch, (start, out), exact)
    }
}
