//! A borrowed matrix of class probabilities, and what makes a row of it valid.

use std::ops::Range;

use crate::error::require;
use crate::{Error, Fault, Float, Result};

/// Entries from here to 0 are rounding noise, and count as 0.
pub(crate) const LOWEST_ENTRY: f64 = -1e-4;
/// How far from 1 a row may sum unless the caller says otherwise.
pub const DEFAULT_TOLERANCE: f64 = 0.025;

const LARGE_PLANE: usize = 24;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Layout {
    RowMajor,
    ColumnMajor,
    /// One value per row, for this one of two columns; the other is its complement.
    Single(usize),
    /// Several column-major tables of `stride` rows, one after another. So many rows are passed over.
    Planes(usize),
}

/// Rows of class probabilities, read in place.
#[derive(Clone, Copy)]
pub struct Posteriors<'a, T> {
    pub(crate) data: &'a [T],
    pub(crate) rows: usize,
    pub(crate) columns: usize,
    pub(crate) layout: Layout,
    /// From one column to the next, if they lie one after another.
    pub(crate) stride: usize,
    /// Whether a single column is log-odds, whose other column is 0.
    pub(crate) log_odds: bool,
}

impl<'a, T: Float> Posteriors<'a, T> {
    /// One row after another (C order).
    #[inline]
    pub fn row_major(data: &'a [T], columns: usize) -> Result<Self> {
        require(columns > 0 && data.len().is_multiple_of(columns), "the data is not whole rows")?;
        let rows = data.len() / columns;
        Ok(Self { data, rows, columns, layout: Layout::RowMajor, stride: rows, log_odds: false })
    }

    /// One column after another (Fortran order).
    pub fn column_major(data: &'a [T], columns: usize) -> Result<Self> {
        Ok(Self { layout: Layout::ColumnMajor, ..Self::row_major(data, columns)? })
    }

    /// An array of shape (any, `columns`, `inner`) in C order. Its rows count in that order too.
    pub fn planes(data: &'a [T], columns: usize, inner: usize) -> Result<Self> {
        let whole = Self::row_major(data, columns)?;
        require(inner > 0 && whole.rows.is_multiple_of(inner), "the data is not whole planes")?;
        Ok(Self { layout: Layout::Planes(0), stride: inner, ..whole })
    }

    /// Column 0 or 1 of two; the other is 1 less it.
    pub fn single_column(data: &'a [T], column: usize) -> Result<Self> {
        require(column < 2, "a single column is the first or the second of two")?;
        Ok(Self {
            data,
            rows: data.len(),
            columns: 2,
            layout: Layout::Single(column),
            stride: 0,
            log_odds: false,
        })
    }

    #[inline]
    pub(crate) fn one_row(data: &'a [T]) -> Self {
        Self { data, rows: 1, columns: data.len(), layout: Layout::RowMajor, stride: 0, log_odds: false }
    }

    /// `rows` rows from `start` on. Their data still runs on to the end of the whole.
    #[inline(always)]
    pub(crate) fn part(&self, start: usize, rows: usize) -> Self {
        if let Layout::Planes(skipped) = self.layout {
            let (plane, skipped) = ((skipped + start) / self.stride, (skipped + start) % self.stride);
            let data = &self.data[plane * self.stride * self.columns..];
            return match skipped + rows <= self.stride {
                true => Self { data: &data[skipped..], rows, layout: Layout::ColumnMajor, ..*self },
                false => Self { data, rows, layout: Layout::Planes(skipped), ..*self },
            };
        }
        let step = if self.layout == Layout::RowMajor { self.columns } else { 1 };
        Self { data: &self.data[start * step..], rows, ..*self }
    }

    /// `rows` in blocks of up to `step`, which do not cross from one large plane into the next.
    #[inline(always)]
    pub(crate) fn blocks(&self, mut rows: Range<usize>, step: usize) -> impl Iterator<Item = Range<usize>> {
        let plane =
            (matches!(self.layout, Layout::Planes(_)) && self.stride >= LARGE_PLANE).then_some(self.stride);
        std::iter::from_fn(move || {
            let (start, len) = (rows.start, rows.len().min(step));
            rows.start += plane.map_or(len, |plane| len.min(plane - start % plane));
            (len > 0).then_some(start..rows.start)
        })
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows
    }

    #[inline(always)]
    pub(crate) fn get(&self, row: usize, column: usize) -> f64 {
        match self.layout {
            Layout::RowMajor => self.data[row * self.columns + column].into(),
            Layout::ColumnMajor => self.data[column * self.stride + row].into(),
            Layout::Single(given) if given == column => self.data[row].into(),
            Layout::Single(_) | Layout::Planes(_) => self.entries(row)(column),
        }
    }

    /// One row's entries by column, with the layout looked at once.
    #[inline(always)]
    pub(crate) fn entries(&self, row: usize) -> impl Fn(usize) -> f64 {
        let (first, step, complement) = match self.layout {
            Layout::RowMajor => (row * self.columns, 1, usize::MAX),
            Layout::ColumnMajor => (row, self.stride, usize::MAX),
            Layout::Single(given) => (row, 0, 1 - given),
            Layout::Planes(skipped) => {
                let row = skipped + row;
                (row / self.stride * self.stride * self.columns + row % self.stride, self.stride, usize::MAX)
            }
        };
        let (data, log_odds) = (&self.data[first..], self.log_odds);
        move |column| {
            let value = data[column * step].into();
            if column != complement {
                value
            } else if log_odds {
                0.0
            } else {
                1.0 - value
            }
        }
    }

    /// Writes the row's probability of each class to `out`, and returns their sum in that order.
    /// A class with no column has probability 0.
    #[inline(always)]
    pub(crate) fn admit(
        &self,
        row: usize,
        column_of: &[Option<u32>],
        tolerance: f64,
        out: &mut [f64],
    ) -> Result<f64> {
        let (mut sum, mut in_range) = (0.0, true);
        for (p, column) in out.iter_mut().zip(column_of) {
            let value = column.map_or(0.0, |column| self.get(row, column as usize));
            in_range &= value >= LOWEST_ENTRY;
            *p = if value > 0.0 { value } else { 0.0 };
            sum += *p;
        }
        if in_range && sum > 0.0 && sum < f64::INFINITY && (sum - 1.0).abs() <= sum_slack(tolerance) {
            return Ok(sum);
        }
        Err(self.refusal(row, if sum == f64::INFINITY { Fault::Overflow } else { Fault::Sum }))
    }

    /// The error for a bad row: the fault in its entries, or else `otherwise`.
    #[cold]
    pub(crate) fn refusal(&self, row: usize, otherwise: Fault) -> Error {
        let values: Vec<f64> = (0..self.columns).map(|column| self.get(row, column)).collect();
        let fault = if values.iter().any(|value| !value.is_finite()) {
            Fault::NotFinite
        } else if values.iter().any(|&value| value < LOWEST_ENTRY) {
            Fault::Negative
        } else if values.iter().all(|&value| value <= 0.0) {
            Fault::AllZero
        } else {
            otherwise
        };
        Error::Posterior { row, fault, values: self.as_given(row) }
    }

    /// The row as the caller has it.
    pub(crate) fn as_given(&self, row: usize) -> Vec<f64> {
        let columns =
            if let Layout::Single(given) = self.layout { given..given + 1 } else { 0..self.columns };
        columns.map(self.entries(row)).collect()
    }
}

/// The furthest from 1 that a sum may be; finite, so that it also catches an infinite sum.
#[inline(always)]
pub(crate) fn sum_slack(tolerance: f64) -> f64 {
    if tolerance < f64::MAX { tolerance + 1e-9 } else { f64::MAX }
}
