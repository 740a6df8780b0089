//! The choice among the kernels, and how a block of rows passes through them.

use super::binary::Binary;
use super::dense::{self, Dense};
use super::exact::Exact;
use super::narrow::Narrow;
use super::rule::{Batch, Rule};
use super::screen::Screen;
use super::shortcut::{self, Shortcut};
use crate::simd::dispatch;
use crate::{Real, Result};

/// Fewer open rows than this go to the rule one by one, not to a kernel with idle lanes.
const FEWEST_ROWS: usize = 4;

pub(super) enum Kernel {
    Binary(Binary),
    Narrow(Narrow),
    Wide(Option<Shortcut>, Dense),
    Exact,
}

/// Buffers that one thread reuses from block to block. They are allocated on first use.
#[derive(Default)]
pub(super) struct Scratch<'a> {
    open: Vec<usize>,
    exact: Option<Exact<'a>>,
    dense: dense::Scratch,
    shortcut: shortcut::Scratch,
}

impl Kernel {
    pub fn new(rule: &Rule) -> Self {
        if let Some(binary) = Binary::new(rule) {
            return Self::Binary(binary);
        }
        let Some(screen) = Screen::new(rule) else { return Self::Exact };
        match Narrow::new(rule, screen) {
            Some(narrow) => Self::Narrow(narrow),
            None => Self::Wide(Shortcut::new(rule, screen), Dense::new(rule, screen)),
        }
    }

    pub fn name(&self) -> &'static str {
        match self {
            Self::Binary(_) => "binary",
            Self::Narrow(_) => "narrow",
            Self::Wide(Some(shortcut), _) => shortcut.name(),
            Self::Wide(None, _) => "dense",
            Self::Exact => "exact",
        }
    }

    /// Decides rows `start..start + out.len()`.
    pub fn decide<'a, T: Real>(
        &self,
        rule: &'a Rule,
        batch: &Batch<T>,
        start: usize,
        out: &mut [u16],
        scratch: &mut Scratch<'a>,
    ) -> Result<()> {
        let open = &mut scratch.open;
        open.clear();
        let tried = match self {
            Self::Binary(binary) => binary.decide(batch, start, out),
            Self::Narrow(narrow) => narrow.decide(&batch.posteriors, start, out, open),
            Self::Wide(Some(shortcut), _) => {
                shortcut.decide(rule, batch, (start, out), open, &mut scratch.shortcut)?
            }
            Self::Wide(None, _) | Self::Exact => 0,
        };
        open.extend(start + tried..start + out.len());
        if open.len() < FEWEST_ROWS {
            for &row in &*open {
                out[row - start] = rule.decide(batch, row)?;
            }
            return Ok(());
        }
        if let Self::Wide(_, dense) = self {
            return dense.decide(rule, batch, open, (start, out), &mut scratch.dense);
        }
        let exact = scratch.exact.get_or_insert_with(|| Exact::new(rule));
        open.resize(open.len().next_multiple_of(8), open[open.len() - 1]);
        dispatch!(simd => {
            for rows in open.as_chunks::<8>().0 {
                let decisions = exact.decide(simd, batch, rows)?;
                for lane in 0..8 {
                    out[rows[lane] - start] = decisions[lane];
                }
            }
            Ok(())
        })
    }
}
