//! A borrowed matrix of class probabilities, and what makes a row of it valid.

use std::ops::Range;

use crate::error::require;
use crate::numeric::half::Half;
use crate::{Entries, Error, Fault, Float, Result, with_entries};

/// Entries from here to 0 are rounding noise, and count as 0.
pub const LOWEST_ENTRY: f64 = -1e-4;
/// What is added to the tolerance, for the rounding of a row's sum.
pub const SUM_SLACK: f64 = 1e-9;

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

/// Rows of class probabilities of any [`Float`] type, read in place.
pub type Posteriors<'a> = Grid<Entries<'a>>;
/// Rows of one type, for the kernels that are compiled for it.
pub(crate) type Rows<'a, T> = Grid<&'a [T]>;

#[derive(Clone, Copy)]
pub(crate) enum Wide<'a> {
    Single(Rows<'a, f32>),
    Double(Rows<'a, f64>),
}

/// Runs `$body` with `$rows` bound to the [`Rows`] inside a [`Wide`].
macro_rules! with_rows {
    ($wide:expr, $rows:ident => $body:expr) => {
        match $wide {
            $crate::decide::posteriors::Wide::Single($rows) => $body,
            $crate::decide::posteriors::Wide::Double($rows) => $body,
        }
    };
}
pub(crate) use with_rows;

/// Numbers that rows are read from.
pub trait Data: Copy {
    fn skip(self, count: usize) -> Self;
    fn at(self, index: usize) -> f64;
}

impl<T: Float> Data for &[T] {
    #[inline(always)]
    fn skip(self, count: usize) -> Self {
        &self[count..]
    }

    #[inline(always)]
    fn at(self, index: usize) -> f64 {
        self[index].into()
    }
}

impl Data for Entries<'_> {
    #[inline(always)]
    fn skip(self, count: usize) -> Self {
        with_entries!(self, values => Float::entries(&values[count..]))
    }

    #[inline(always)]
    fn at(self, index: usize) -> f64 {
        match self {
            Self::Single(values) => values.at(index),
            Self::Double(values) => values.at(index),
            _ => self.half_at(index),
        }
    }
}

#[derive(Clone, Copy)]
pub struct Grid<D> {
    pub(crate) data: D,
    pub(crate) rows: usize,
    pub(crate) columns: usize,
    pub(crate) layout: Layout,
    /// From one column to the next, if they lie one after another.
    pub(crate) stride: usize,
    /// Whether a single column is log-odds, whose other column is 0.
    pub(crate) log_odds: bool,
}

impl<'a> Posteriors<'a> {
    /// One row after another (C order).
    #[inline]
    pub fn row_major<T: Float>(data: &'a [T], columns: usize) -> Result<Self> {
        require(columns > 0 && data.len().is_multiple_of(columns), "the data is not whole rows")?;
        let rows = data.len() / columns;
        Ok(Self {
            data: T::entries(data),
            rows,
            columns,
            layout: Layout::RowMajor,
            stride: rows,
            log_odds: false,
        })
    }

    /// One column after another (Fortran order).
    pub fn column_major<T: Float>(data: &'a [T], columns: usize) -> Result<Self> {
        Ok(Self { layout: Layout::ColumnMajor, ..Self::row_major(data, columns)? })
    }

    /// An array of shape (any, `columns`, `inner`) in C order. Its rows count in that order too.
    pub fn planes<T: Float>(data: &'a [T], columns: usize, inner: usize) -> Result<Self> {
        let whole = Self::row_major(data, columns)?;
        require(inner > 0 && whole.rows.is_multiple_of(inner), "the data is not whole planes")?;
        Ok(Self { layout: Layout::Planes(0), stride: inner, ..whole })
    }

    /// Column 0 or 1 of two; the other is 1 less it.
    pub fn single_column<T: Float>(data: &'a [T], column: usize) -> Result<Self> {
        require(column < 2, "a single column is the first or the second of two")?;
        Ok(Self {
            data: T::entries(data),
            rows: data.len(),
            columns: 2,
            layout: Layout::Single(column),
            stride: 0,
            log_odds: false,
        })
    }

    #[inline]
    pub(crate) fn one_row<T: Float>(data: &'a [T]) -> Self {
        let (data, columns) = (T::entries(data), data.len());
        Self { data, rows: 1, columns, layout: Layout::RowMajor, stride: 0, log_odds: false }
    }

    #[inline]
    pub(crate) fn is_half(&self) -> bool {
        matches!(self.data, Entries::Half(_) | Entries::Brain(_))
    }

    /// The rows with their type. Half-precision ones are first copied to `buffer`, which spares a version of
    /// every kernel.
    #[inline]
    pub(crate) fn wide<'b>(&self, buffer: &'b mut Vec<f32>) -> Wide<'b>
    where
        'a: 'b,
    {
        match self.data {
            Entries::Single(values) => Wide::Single(self.on(values)),
            Entries::Double(values) => Wide::Double(self.on(values)),
            Entries::Half(values) => Wide::Single(self.on(values).widened(buffer)),
            Entries::Brain(values) => Wide::Single(self.on(values).widened(buffer)),
        }
    }
}

impl<H: Half> Rows<'_, H> {
    fn widened(self, buffer: &mut Vec<f32>) -> Rows<'_, f32> {
        let len = self.rows * if matches!(self.layout, Layout::Single(_)) { 1 } else { self.columns };
        // Kernels read a few entries past the last row.
        buffer.resize(buffer.len().max(len + 4), 0.0);
        let (out, mut layout) = (&mut buffer[..len], self.layout);
        if let Layout::RowMajor | Layout::Single(_) = layout {
            H::widen(self.data, out, len);
        }
        for (column, out) in out.chunks_mut(self.rows.max(1)).enumerate() {
            match self.layout {
                Layout::RowMajor | Layout::Single(_) => break,
                Layout::ColumnMajor => H::widen(&self.data[column * self.stride..], out, self.stride),
                Layout::Planes(_) => (0..self.rows).for_each(|row| out[row] = self.get(row, column) as f32),
            }
            layout = Layout::ColumnMajor;
        }
        Rows { layout, stride: self.rows, ..self.on(&buffer[..]) }
    }
}

impl<D: Data> Grid<D> {
    /// The same shape on other data.
    #[inline(always)]
    pub(crate) fn on<E>(&self, data: E) -> Grid<E> {
        let Self { rows, columns, layout, stride, log_odds, .. } = *self;
        Grid { data, rows, columns, layout, stride, log_odds }
    }

    /// `rows` rows from `start` on. Their data still runs on to the end of the whole.
    #[inline(always)]
    pub(crate) fn part(&self, start: usize, rows: usize) -> Self {
        if let Layout::Planes(skipped) = self.layout {
            let (plane, skipped) = ((skipped + start) / self.stride, (skipped + start) % self.stride);
            let data = self.data.skip(plane * self.stride * self.columns);
            return match skipped + rows <= self.stride {
                true => Self { data: data.skip(skipped), rows, layout: Layout::ColumnMajor, ..*self },
                false => Self { data, rows, layout: Layout::Planes(skipped), ..*self },
            };
        }
        let step = if self.layout == Layout::RowMajor { self.columns } else { 1 };
        Self { data: self.data.skip(start * step), rows, ..*self }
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
            Layout::RowMajor => self.data.at(row * self.columns + column),
            Layout::ColumnMajor => self.data.at(column * self.stride + row),
            Layout::Single(given) if given == column => self.data.at(row),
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
        let (data, log_odds) = (self.data, self.log_odds);
        move |column| {
            let value = data.at(first + column * step);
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
        let (mut sum, mut in_range, entries) = (0.0, true, self.entries(row));
        for (p, column) in out.iter_mut().zip(column_of) {
            let value = column.map_or(0.0, |column| entries(column as usize));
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
    if tolerance < f64::MAX { tolerance + SUM_SLACK } else { f64::MAX }
}
