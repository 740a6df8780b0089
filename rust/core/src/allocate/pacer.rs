//! Decisions within a hard limit, one row at a time.

use std::sync::Arc;

use super::pace::Pace;
use crate::decide::rule::{Batch, TIED, least};
use crate::error::require;
use crate::runtime::interrupts::poll;
use crate::{Amount, Costs, Error, Float, Policy, Posteriors, Result};

/// Decides rows in their order of arrival, and never uses more than its [`Pace`] has left.
pub struct Pacer {
    policy: Arc<Policy>,
    uses: Costs,
    /// By action, whether it may use anything.
    is_limited: Vec<bool>,
    /// The limit, and all that has been learnt.
    pub pace: Pace,
    /// For one row: each action's expected regret, and its use.
    offers: Vec<(f64, f64)>,
}

/// The amounts of the policy, and those of the uses.
pub type BothAmounts<'a> = (&'a [Amount<'a>], &'a [Amount<'a>]);

impl Pacer {
    /// `policy` has no prices on the limited actions. The first column of `uses` is what each action uses.
    pub fn new(policy: Arc<Policy>, uses: Costs, pace: Pace) -> Result<Self> {
        require(uses.actions() == policy.costs().actions(), "each action needs its use")?;
        let is_limited =
            (0..uses.actions()).map(|action| uses.formula(action, 0).number() != Some(0.0)).collect();
        Ok(Self { offers: vec![(0.0, 0.0); uses.actions()], policy, uses, is_limited, pace })
    }

    /// The position of one row's action. A row that is refused changes nothing.
    pub fn decide_one<T: Float>(&mut self, row: &[T], amounts: BothAmounts) -> Result<usize> {
        let row = &Posteriors::one_row(row);
        self.uses.check_lengths(amounts.1, 1)?;
        let mut wish = self.policy.decide_if_clear(row.data).filter(|_| amounts.0.is_empty());
        if wish.is_none() && !self.policy.rule.is_small() {
            wish = Some(self.policy.decide_row(row, amounts.0)?);
        }
        self.grant(wish, row, amounts)
    }

    /// As [`Pacer::decide_one`] on each row in turn, except that a refusal undoes them all.
    pub fn decide(&mut self, posteriors: Posteriors, amounts: BothAmounts, out: &mut [u16]) -> Result<()> {
        self.uses.check_lengths(amounts.1, posteriors.rows)?;
        self.policy.argmin(posteriors, amounts.0, out)?;
        let (before, mut own) = (self.pace.clone(), Vec::new());
        let result = out.iter_mut().enumerate().try_for_each(|(row, out)| {
            own.clear();
            own.extend(amounts.0.iter().chain(amounts.1).map(|amount| Amount::All(amount.get(row))));
            let found =
                self.grant(Some((*out).into()), &posteriors.part(row, 1), own.split_at(amounts.0.len()));
            *out = found.map_err(|error| error.all_moved(row))? as u16;
            if row % (1 << 16) == 0 { poll() } else { Ok(()) }
        });
        result.inspect_err(|_| self.pace = before)
    }

    /// `wish` is what the row would get with no limit, if that is known.
    #[inline]
    fn grant(&mut self, wish: Option<usize>, row: &Posteriors, amounts: BothAmounts) -> Result<usize> {
        let (action, used) = match wish.filter(|&wish| !self.is_limited[wish]) {
            Some(free) => (free, 0.0),
            None => self.ration(row, amounts).or_else(|error| self.fall_back(error, amounts.1))?,
        };
        self.pace.spend(used);
        Ok(action)
    }

    fn ration(&mut self, row: &Posteriors, amounts: BothAmounts) -> Result<(usize, f64)> {
        let Self { policy, uses, is_limited, pace, offers } = self;
        let (rule, batch) = (&policy.rule, policy.batch(*row, amounts.0)?);
        rule.costs.for_one_row(amounts.0, |own| {
            rule.with_regrets(&Batch { amounts: own, ..batch }, 0, |expected, p| {
                let standings = || rule.order.iter().map(|&at| (at, expected[usize::from(at)]));
                let wish = usize::from(rule.choose(standings(), least(expected), own, 0)?);
                if !is_limited[wish] {
                    return Some(Ok((wish, 0.0)));
                }
                // A price means the same on every row only if the rows sum to 1.
                let scale = 1.0 / p.iter().sum::<f64>();
                offers.iter_mut().zip(expected).for_each(|(offer, regret)| offer.0 = regret * scale);
                Some(list_uses(uses, amounts.1, offers).and_then(|()| {
                    let used = best_use(offers, pace).ok_or(Error::Spent { row: 0 })?;
                    let alike = || standings().filter(|one| offers[usize::from(one.0)].1 == used);
                    let least = alike().fold(f64::INFINITY, |least, one| least.min(one.1));
                    Ok((rule.choose(alike(), least, own, 0).map_or(wish, usize::from), used))
                }))
            })
        })?
    }

    #[cold]
    fn fall_back(&mut self, error: Error, amounts: &[Amount]) -> Result<(usize, f64)> {
        let is_bad_row = !matches!(error, Error::Spent { .. } | Error::Invalid(_));
        let Some(action) = self.policy.rule.fallback.map(usize::from).filter(|_| is_bad_row) else {
            return Err(error);
        };
        let used = match self.uses.formula(action, 0).number() {
            Some(used) => used,
            None => list_uses(&self.uses, amounts, &mut self.offers).map(|()| self.offers[action].1)?,
        };
        if self.pace.affords(used) { Ok((action, used)) } else { Err(Error::Spent { row: 0 }) }
    }
}

fn list_uses(uses: &Costs, given: &[Amount], offers: &mut [(f64, f64)]) -> Result<()> {
    uses.for_one_row(given, |amounts| {
        uses.check_row(amounts, 0)?;
        (0..).zip(&mut *offers).for_each(|(action, offer)| offer.1 = uses.cell(action, 0, amounts, 0));
        let bad = offers.iter().position(|offer| !(0.0..f64::INFINITY).contains(&offer.1));
        bad.map_or(Ok(()), |action| Err(Error::Use { row: 0, action, value: offers[action].1 }))
    })
}

/// What a row should use, of its `offers`, if it can afford any. It notes the row's demand: the steps along the
/// lower hull of regret against use.
fn best_use(offers: &[(f64, f64)], pace: &mut Pace) -> Option<f64> {
    let allowed = || offers.iter().copied().filter(|offer| offer.0 < f64::INFINITY);
    let lightest = allowed()
        .reduce(|a, b| if (b.1, b.0) < (a.1, a.0) { b } else { a })
        .filter(|one| pace.affords(one.1))?;
    if lightest.1 > 0.0 {
        pace.demand(f64::INFINITY, lightest.1);
    }
    let gains = |from: (f64, f64)| allowed().filter(move |to| to.1 > from.1 && to.0 * TIED < from.0);
    let mut here = lightest;
    while let Some((gain, next)) =
        gains(here).map(|to| ((here.0 - to.0) / (to.1 - here.1), to)).max_by(|a, b| a.0.total_cmp(&b.0))
    {
        pace.demand(gain, next.1 - here.1);
        here = next;
    }
    let (price, reserve) = (pace.settle(), pace.reserve());
    let net = |offer: (f64, f64)| offer.0 + price * (offer.1 - lightest.1);
    let affordable = gains(lightest).filter(|offer| pace.affords(offer.1 + reserve));
    let (best, _) =
        affordable.fold(
            (lightest, lightest.0),
            |best, offer| {
                if net(offer) < best.1 { (offer, net(offer)) } else { best }
            },
        );
    Some(best.1)
}
