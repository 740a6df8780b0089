//! What a pacer knows, and the price that follows from it.
//!
//! The price is that at which recent rows would have used the limit at about the rate that is left: what remains of it,
//! over the rows still to come. Rows are remembered as a histogram of gain per unit used, in which they fade.

use crate::Result;
use crate::error::require;
use crate::numeric::compensated::Sum;

/// Rows fade over this share of a period; or over those that would fill so many places, if that is longer.
const MEMORY: f64 = 0.6;
const LEAST_EVIDENCE: f64 = 6.0;
/// The starting price fades over the rows that would fill so many places.
const TRUST: f64 = 8.0;
/// The rows that were expected count as so many periods seen; and no more than so many are remembered.
const PERIODS: (f64, f64) = (3.0, 20.0);
/// The share of the even rate that is aimed at, where it is too low for all. A place that is kept may meet a better row.
const THRIFT: f64 = 0.9;
/// A gain's bin is its bits without these, which makes 32 bins to a doubling.
const DROPPED_BITS: u32 = 47;

fn bin_of(gain: f64) -> u64 {
    gain.min(1e300).to_bits() >> DROPPED_BITS
}

/// The fields are stored in this order.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Pace {
    /// This period's limit, and the rows expected in it.
    total: f64,
    rows: f64,
    spent: Sum,
    seen: f64,
    /// The mean and the variance of a period's rows over those expected.
    volume: f64,
    volatility: f64,
    periods: f64,
    first_price: f64,
    trust: f64,
    /// The next row's weight. Older rows fade because it grows.
    weight: f64,
    /// Sums of weights: of all rows, of those that would gain, and of these times their uses.
    all: f64,
    gaining: f64,
    wanted: f64,
    /// The weighted use in the bins before `cursor`, which is near the price.
    above: f64,
    cursor: usize,
    /// Each bin that has rows, from the highest gain down, with its weighted use.
    bins: Vec<(u64, f64)>,
}

impl Pace {
    /// With a limit for each period, the rows expected in one, and a first price or 0.
    pub fn new(total: f64, rows: f64, first_price: f64) -> Result<Self> {
        require(
            total >= 0.0 && rows >= 1.0 && first_price >= 0.0,
            "a pace needs a limit, some rows and a price",
        )?;
        let trust = f64::from(first_price > 0.0);
        Ok(Self {
            total,
            rows,
            first_price,
            trust,
            volume: 1.0,
            periods: PERIODS.0,
            weight: 1.0,
            ..Self::default()
        })
    }

    /// Begins a period.
    pub fn restart(&mut self, total: f64, rows: f64) {
        // A period with hardly any rows was a holiday or a test, and says nothing of the next.
        if self.seen > self.rows / 10.0 {
            let off = (self.seen / self.rows).min(3.0) - self.volume;
            self.periods = PERIODS.1.min(self.periods + 1.0);
            self.volatility += (off * off - self.volatility) / self.periods.min(5.0);
            self.volume += off / self.periods;
        }
        (self.total, self.rows, self.spent, self.seen) = (total, rows, Sum::default(), 0.0);
    }

    /// What remains of this period's limit.
    pub fn left(&self) -> f64 {
        self.total - self.spent.value()
    }

    /// What a unit of the limit must gain now.
    pub fn price(&self) -> f64 {
        self.find().2
    }

    pub(super) fn affords(&self, used: f64) -> bool {
        self.spent.plus(used).value() <= self.total
    }

    /// What the rows after this one will need even for their lightest actions, with a margin.
    pub(super) fn reserve(&self) -> f64 {
        self.bins.first().filter(|bin| bin.0 == bin_of(f64::INFINITY)).map_or(0.0, |&(_, mass)| {
            let rows = self.rows_to_come() - 1.0;
            mass / (self.all + self.weight) * (rows + 2.0 * rows.sqrt())
        })
    }

    /// The rows that a period's limit would hold.
    fn places(&self) -> f64 {
        if self.wanted > 0.0 { self.total * self.gaining / self.wanted } else { self.total }
    }

    /// Notes that the row would take so much more at any price under `gain`.
    pub(super) fn demand(&mut self, gain: f64, used: f64) {
        let (bin, mass) = (bin_of(gain), self.weight * used.min(1e200));
        let at = self.bins.partition_point(|other| other.0 > bin);
        if self.bins.get(at).is_none_or(|other| other.0 != bin) {
            self.bins.insert(at, (bin, 0.0));
            self.cursor += usize::from(at < self.cursor);
        }
        self.bins[at].1 += mass;
        self.above += if at < self.cursor { mass } else { 0.0 };
        (self.gaining, self.wanted) = (self.gaining + self.weight, self.wanted + mass);
    }

    /// The price for the row whose demand has been noted.
    pub(super) fn settle(&mut self) -> f64 {
        let price;
        (self.cursor, self.above, price) = self.find();
        price
    }

    /// Ends a row.
    pub(super) fn spend(&mut self, used: f64) {
        (self.spent, self.seen, self.all) = (self.spent.plus(used), self.seen + 1.0, self.all + self.weight);
        let (places, per_row) = (self.places(), 1.0 / self.rows);
        let share = (places * per_row).min(1.0);
        self.weight *= 1.0 + (share * LEAST_EVIDENCE.recip()).min(per_row * MEMORY.recip());
        self.trust = if self.trust < 1e-6 { 0.0 } else { self.trust * (1.0 - share / TRUST) };
        if self.weight > 1e6 {
            let weight = self.weight;
            self.bins.retain(|bin| bin.1 > 1e-12 * self.wanted);
            let sums = [&mut self.weight, &mut self.all, &mut self.gaining, &mut self.wanted];
            self.bins.iter_mut().map(|bin| &mut bin.1).chain(sums).for_each(|sum| *sum /= weight);
            (self.cursor, self.above) = (0, 0.0);
        }
    }

    /// Periods are taken to be evenly spread in length. One that outlasts them all may go on half as long again.
    fn rows_to_come(&self) -> f64 {
        let (usual, spread) = (self.rows * self.volume, (3.0 * self.volatility).sqrt() * self.rows);
        ((self.seen.max(usual - spread) + usual + spread) / 2.0 - self.seen)
            .max((self.seen - usual) / 2.0)
            .max(1.0)
    }

    /// The cursor at the price, the use above it, and the price.
    fn find(&self) -> (usize, f64, f64) {
        let (mut cursor, mut above) = (self.cursor, self.above);
        if self.left() <= 0.0 {
            return (cursor, above, f64::INFINITY);
        }
        let rate = self.left() / self.rows_to_come();
        // Rounding must not make a limit that just suffices look too low.
        let room = rate * (self.all + self.weight) * (1.0 + 1e-9);
        let room = if room < self.wanted { THRIFT * room } else { room };
        while cursor > 0 && above > room {
            cursor -= 1;
            above = if cursor == 0 { 0.0 } else { above - self.bins[cursor].1 };
        }
        while let Some(bin) = self.bins.get(cursor).filter(|bin| above + bin.1 <= room) {
            (cursor, above) = (cursor + 1, above + bin.1);
        }
        let mut price = self.bins.get(cursor).map_or(0.0, |&(bin, mass)| {
            let [low, high] = [bin, bin + 1].map(|bin| f64::from_bits(bin << DROPPED_BITS));
            high - (high - low) * (room - above) / mass
        });
        if self.trust > 0.0 && self.total.is_finite() {
            price += self.trust * (self.first_price * (self.total / self.rows / rate).sqrt() - price);
        } else if let Some(top) =
            self.bins.first().filter(|_| 2.0 * room * self.gaining < self.wanted * self.weight)
        {
            // Too few rows have come to tell a good one from the best so far.
            price = price.max(f64::from_bits((top.0 + 1) << DROPPED_BITS));
        }
        (cursor, above, price)
    }

    fn numbers(&mut self) -> [&mut f64; 15] {
        let Self { total, rows, spent, seen, volume, volatility, periods, first_price, trust, .. } = self;
        let (weight, all, gaining) = (&mut self.weight, &mut self.all, &mut self.gaining);
        [
            total,
            rows,
            &mut spent.rounded,
            &mut spent.lost,
            seen,
            volume,
            volatility,
            periods,
            first_price,
            trust,
            weight,
            all,
            gaining,
            &mut self.wanted,
            &mut self.above,
        ]
    }

    /// All of it, for [`Pace::restored`]. Stored pickles rely on the layout.
    pub fn stored(&self) -> Vec<f64> {
        let bins = self.bins.iter().flat_map(|&(bin, mass)| [bin as f64, mass]);
        self.clone()
            .numbers()
            .map(|number| *number)
            .into_iter()
            .chain([self.cursor as f64])
            .chain(bins)
            .collect()
    }

    /// The pace that was stored.
    pub fn restored(stored: &[f64]) -> Result<Self> {
        require(stored.len() >= 16 && stored.len().is_multiple_of(2), "this is no pacer's state")?;
        let bins: Vec<_> = stored[16..].as_chunks().0.iter().map(|&[bin, mass]| (bin as u64, mass)).collect();
        let mut pace = Self { cursor: (stored[15] as usize).min(bins.len()), bins, ..Self::default() };
        pace.numbers().into_iter().zip(stored).for_each(|(number, stored)| *number = *stored);
        Ok(pace)
    }
}
