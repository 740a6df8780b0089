//! The screens that suit one table of regrets. Each passes the rows that it cannot settle to the next.

use super::narrow::Narrow;
use super::open::{Contests, FEWEST_ROWS, Open};
use super::product::dense::{self, Dense};
#[cfg(target_arch = "x86_64")]
use super::product::integer::{self, Integer};
use super::regrets::Regrets;
use super::screen::Screen;
use super::shortcut::{self, Dots, Shortcut};
use super::tree::{self, Tree};
use crate::decide::posteriors::Rows;
use crate::numeric::simd::Destination;
use crate::{Real, Result};

pub(super) struct Screens(Box<Chain>);

enum Chain {
    Narrow(Narrow),
    Structured(Shortcut),
    Tree(Tree),
    General(Box<General>),
}

struct General {
    dots: Dots,
    peaked: Option<Shortcut>,
    #[cfg(target_arch = "x86_64")]
    integer: Option<Integer>,
    dense: Dense,
}

#[derive(Default)]
pub(super) struct Scratch {
    pub destination: Destination,
    /// What a coarse screen hands to a finer one.
    rough: Contests,
    dense: dense::Scratch,
    #[cfg(target_arch = "x86_64")]
    integer: integer::Scratch,
    shortcut: shortcut::Scratch,
    tree: tree::Scratch,
}

impl Screens {
    pub fn new(regrets: &Regrets, screen: Screen) -> Result<Self> {
        let chain = if let Some(narrow) = Narrow::new(regrets, screen) {
            Chain::Narrow(narrow)
        } else if let Some(shortcut) = Shortcut::structured(regrets, screen)? {
            Chain::Structured(shortcut)
        } else if let Some(tree) = Tree::new(regrets, screen)? {
            Chain::Tree(tree)
        } else {
            let dots = Dots::new(regrets, screen)?;
            Chain::General(Box::new(General {
                peaked: Shortcut::peaked(regrets, screen, &dots)?,
                dots,
                #[cfg(target_arch = "x86_64")]
                integer: Integer::new(regrets, screen)?,
                dense: Dense::new(regrets, screen)?,
            }))
        };
        Ok(Self(Box::new(chain)))
    }

    pub fn names(&self) -> Vec<&'static str> {
        match &*self.0 {
            Chain::Narrow(_) => vec!["narrow"],
            Chain::Structured(shortcut) => vec![shortcut.name()],
            Chain::Tree(_) => vec!["tree"],
            Chain::General(general) => {
                let mut names = Vec::from_iter(general.peaked.as_ref().map(Shortcut::name));
                #[cfg(target_arch = "x86_64")]
                names.extend(general.integer.as_ref().map(|_| "integer"));
                names.push("dense");
                names
            }
        }
    }

    /// Writes to `out` the decisions that are certain, and leaves the other rows in `open`.
    pub fn decide<T: Real>(&self, from: &Rows<T>, out: &mut [u16], open: &mut Open, scratch: &mut Scratch) {
        match &*self.0 {
            Chain::Narrow(narrow) => {
                let tried = narrow.decide(from, out, &mut open.rows, scratch.destination);
                open.rows.extend(tried..out.len());
            }
            Chain::Structured(shortcut) => shortcut.decide(from, out, open, &mut scratch.shortcut),
            Chain::Tree(tree) => tree.decide(from, out, open, &mut scratch.tree),
            Chain::General(general) => general.decide(from, out, open, scratch),
        }
    }
}

impl General {
    fn decide<T: Real>(&self, from: &Rows<T>, out: &mut [u16], open: &mut Open, scratch: &mut Scratch) {
        match &self.peaked {
            Some(peaked) => peaked.decide(from, out, open, &mut scratch.shortcut),
            None => open.rows.extend(0..out.len()),
        }
        let rough = &mut scratch.rough;
        rough.clear();
        #[cfg(target_arch = "x86_64")]
        if let Some(integer) = &self.integer {
            integer.decide(from, (&mut open.rows, rough), out, &mut scratch.integer);
        }
        if open.rows.len() < FEWEST_ROWS {
            open.rows.drain(..).for_each(|row| rough.push(row, self.dots.every_action()));
        }
        self.dense.decide(from, out, open, &mut scratch.dense);
        self.dots.narrow_down(from, rough, out, open, &mut scratch.shortcut);
    }
}
