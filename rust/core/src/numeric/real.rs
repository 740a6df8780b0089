//! The float types that are read in place.

use fearless_simd::{f32x4, f32x8, f32x16, f64x4, prelude::*};

use super::half::{BF16, F16};
use super::simd::{transpose_halves, transpose_quarters};

/// `f32` or `f64`.
pub trait Real: Float + Load + Round {}
impl Real for f32 {}
impl Real for f64 {}

/// A type that posteriors may have: a [`Real`], [`F16`] or [`BF16`].
pub trait Float: Copy + Send + Sync + Into<f64> + 'static {
    #[doc(hidden)]
    fn entries(values: &[Self]) -> Entries<'_>;
}

/// Numbers of any [`Float`] type. Calls take these, so that the kernels are compiled once, in this crate.
#[derive(Clone, Copy)]
#[allow(missing_docs, reason = "the types describe the variants")]
pub enum Entries<'a> {
    Single(&'a [f32]),
    Double(&'a [f64]),
    Half(&'a [F16]),
    Brain(&'a [BF16]),
}

/// Runs `$body` with `$values` bound to the slice inside some [`Entries`].
#[doc(hidden)]
#[macro_export]
macro_rules! with_entries {
    ($entries:expr, $values:ident => $body:expr) => {
        match $entries {
            $crate::Entries::Single($values) => $body,
            $crate::Entries::Double($values) => $body,
            $crate::Entries::Half($values) => $body,
            $crate::Entries::Brain($values) => $body,
        }
    };
}

impl Entries<'_> {
    /// Kept apart, so that loops over the usual types stay small.
    #[inline(never)]
    pub(crate) fn half_at(self, index: usize) -> f64 {
        fn at(values: &[impl Float], index: usize) -> f64 {
            values[index].into()
        }
        with_entries!(self, values => at(values, index))
    }
}

macro_rules! floats {
    ($($float:ty => $variant:ident),*) => {$(
        impl Float for $float {
            #[inline(always)]
            fn entries(values: &[Self]) -> Entries<'_> {
                Entries::$variant(values)
            }
        }
    )*};
}
floats!(f32 => Single, f64 => Double, F16 => Half, BF16 => Brain);

pub trait Round {
    fn rounded(value: f64) -> Self;
}

impl Round for f32 {
    #[inline(always)]
    fn rounded(value: f64) -> Self {
        value as f32
    }
}

impl Round for f64 {
    #[inline(always)]
    fn rounded(value: f64) -> Self {
        value
    }
}

/// Conversions that the kernels need. Not exported, which seals [`Real`].
pub trait Load: Sized {
    /// Four values from each slice, rounded to `f32`.
    fn pair<S: Simd>(simd: S, low: &[Self], high: &[Self]) -> f32x8<S>;
    /// Eight values, rounded to `f32`.
    fn octet<S: Simd>(simd: S, values: &[Self]) -> f32x8<S>;
    /// Four values, exactly.
    fn exact<S: Simd>(simd: S, values: &[Self]) -> f64x4<S>;
    /// The values at even places and those at odd places, exactly.
    fn exact_pairs<S: Simd>(simd: S, values: &[Self; 8]) -> [f64x4<S>; 2];
}

impl Load for f32 {
    #[inline(always)]
    fn pair<S: Simd>(simd: S, low: &[f32], high: &[f32]) -> f32x8<S> {
        f32x4::from_slice(simd, &low[..4]).combine(f32x4::from_slice(simd, &high[..4]))
    }

    #[inline(always)]
    fn octet<S: Simd>(simd: S, values: &[f32]) -> f32x8<S> {
        f32x8::from_slice(simd, &values[..8])
    }

    #[inline(always)]
    fn exact<S: Simd>(simd: S, values: &[f32]) -> f64x4<S> {
        simd.widen_f32x8(Self::pair(simd, values, values)).0
    }

    #[inline(always)]
    fn exact_pairs<S: Simd>(simd: S, values: &[f32; 8]) -> [f64x4<S>; 2] {
        let (even, odd) =
            f32x4::from_slice(simd, &values[..4]).deinterleave(f32x4::from_slice(simd, &values[4..]));
        simd.widen_f32x8(even.combine(odd)).into()
    }
}

impl Load for f64 {
    #[inline(always)]
    fn pair<S: Simd>(simd: S, low: &[f64], high: &[f64]) -> f32x8<S> {
        simd.narrow_f64x4(Self::exact(simd, low), Self::exact(simd, high))
    }

    #[inline(always)]
    fn octet<S: Simd>(simd: S, values: &[f64]) -> f32x8<S> {
        let values = &values[..8];
        Self::pair(simd, values, &values[4..])
    }

    #[inline(always)]
    fn exact<S: Simd>(simd: S, values: &[f64]) -> f64x4<S> {
        f64x4::from_slice(simd, &values[..4])
    }

    #[inline(always)]
    fn exact_pairs<S: Simd>(simd: S, values: &[f64; 8]) -> [f64x4<S>; 2] {
        let [a, b, c, d, e, f, g, h] = *values;
        [f64x4::load_array(simd, [a, c, e, g]), f64x4::load_array(simd, [b, d, f, h])]
    }
}

/// Entries `first..first + 4` of eight slices, one slice in each lane.
#[inline(always)]
pub(crate) fn four_columns<S: Simd, T: Real>(simd: S, lanes: &[&[T]; 8], first: usize) -> [f32x8<S>; 4] {
    let mut pairs = [f32x8::splat(simd, 0.0); 4];
    for i in 0..4 {
        pairs[i] = T::pair(simd, &lanes[i][first..first + 4], &lanes[i + 4][first..first + 4]);
    }
    transpose_halves(simd, pairs)
}

/// Columns `first..first + 4` of sixteen rows that lie one after another, one row in each lane.
#[inline(always)]
pub(crate) fn sixteen_by_four<S: Simd, T: Real>(simd: S, rows: &[T], first: usize) -> [f32x16<S>; 4] {
    let (width, mut quarters) = (rows.len() / 16, [f32x16::splat(simd, 0.0); 4]);
    assert!(width >= 4 && first <= width - 4);
    // SAFETY: each row is under 16, so the four entries end by `16 * width`. Sixteen checks would slow the loop.
    let four = |row: usize| unsafe { rows.get_unchecked(row * width + first..row * width + first + 4) };
    for i in 0..4 {
        quarters[i] = T::pair(simd, four(i), four(i + 4)).combine(T::pair(simd, four(i + 8), four(i + 12)));
    }
    transpose_quarters(simd, quarters)
}
