//! A running sum that keeps its rounding errors.

use std::ops::{Add, Sub};

/// A sum with its rounding errors beside it, so that millions of terms are rounded as if once.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Sum<T = f64> {
    pub rounded: T,
    pub lost: T,
}

impl<T: Copy + Add<Output = T> + Sub<Output = T>> Sum<T> {
    #[inline(always)]
    pub fn of(zero: T) -> Self {
        Self { rounded: zero, lost: zero }
    }

    #[inline(always)]
    pub fn plus(self, term: T) -> Self {
        let rounded = self.rounded + term;
        let taken = rounded - self.rounded;
        Self { rounded, lost: self.lost + ((self.rounded - (rounded - taken)) + (term - taken)) }
    }

    #[inline(always)]
    pub fn less(self, other: Self) -> T {
        (self.rounded - other.rounded) + (self.lost - other.lost)
    }

    #[inline(always)]
    pub fn value(self) -> T {
        self.rounded + self.lost
    }
}
