//! Rough nanoseconds for one row of each kind of pass. They only decide whether a call is worth
//! threads, and how large its tasks are, so a factor of two does not matter.

/// A vectorised read: a maximum, a check or a sum of one column.
pub(crate) const SCAN: f64 = 0.5;
/// A table look-up or a count.
pub(crate) const LOOK_UP: f64 = 0.8;
/// A few scalar operations and a store, or one exact addition.
pub(crate) const STEP: f64 = 2.0;
/// Working out one cell of the costs, with its amounts.
pub(crate) const CELL: f64 = 4.0;
/// One random number and its use.
pub(crate) const DRAW: f64 = 3.0;
/// One exponential variate and its use.
pub(crate) const EXPONENTIAL: f64 = 4.5;
/// A row's share of sorting a bucket.
pub(crate) const SORT: f64 = 10.0;

/// Reading and checking one probability.
pub(crate) const ENTRY: f64 = 0.3;
/// One product in a screen.
pub(crate) const SCREENED_PRODUCT: f64 = 0.025;
/// One product of the rule itself, whose cell may vary by row.
pub(crate) const VARYING_PRODUCT: f64 = 0.25;
/// How many times as long as a decision it takes to work out all of a row's expected costs.
pub(crate) const EXACT_OVER_SCREENED: f64 = 4.0;
