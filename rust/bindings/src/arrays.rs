//! Borrowing NumPy arrays. The Python layer has already copied whatever cannot be read in place.
//!
//! The `numpy` crate's borrow tracking is bypassed: it costs more than a whole one-row decision,
//! and cannot see writes from Python anyway. If another thread overwrites an input, the numbers read
//! are arbitrary, but the core checks every index that it derives from them.

use leastcost::{Amount, Entries, Posteriors, with_entries};
use numpy::npyffi::{_PyArray_GET_ITEM_DATA, _PyDataType_GET_ITEM_DATA, NPY_TYPES, PY_ARRAY_API};
use numpy::{
    Element, PyArray1, PyArrayDescrMethods, PyArrayDyn, PyArrayMethods, PyUntypedArray, PyUntypedArrayMethods,
};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;

pub type Array<'py, T> = Bound<'py, PyArrayDyn<T>>;

fn unreadable() -> PyErr {
    PyTypeError::new_err("the extension was given an array that it cannot read in place")
}

pub fn slice<'a, T: Element>(array: &'a Array<'_, T>) -> PyResult<&'a [T]> {
    if array.is_empty() {
        return Ok(&[]);
    }
    // SAFETY: the reference keeps the buffer alive; see the module's comment on writes.
    unsafe { array.as_slice() }.map_err(|_| unreadable())
}

#[allow(clippy::mut_from_ref, reason = "the buffer belongs to NumPy")]
pub fn output<'a, T: Element>(array: &'a Array<'_, T>) -> PyResult<&'a mut [T]> {
    if array.is_empty() {
        return Ok(&mut []);
    }
    // SAFETY: an output is new, or the Python layer has found it writable and apart from the inputs.
    unsafe { array.as_slice_mut() }.map_err(|_| unreadable())
}

/// A new array, to be filled. `PyArray1::new` would panic if memory ran out.
pub fn empty<T: Element + Copy>(py: Python<'_>, len: usize) -> PyResult<Array<'_, T>> {
    let (mut shape, dtype) = ([len as isize], T::get_dtype(py).into_dtype_ptr());
    // SAFETY: `PyArray_Empty` takes over the dtype, and returns a new array of it or sets an error. The
    // array reaches Python only once every entry is written; zeroing it would add a pass over it.
    unsafe {
        let array = PY_ARRAY_API.PyArray_Empty(py, 1, shape.as_mut_ptr(), dtype, 0);
        Ok(Bound::from_owned_ptr_or_err(py, array)?.cast_into_unchecked())
    }
}

/// Hands row numbers to NumPy without a copy.
pub fn indices(py: Python<'_>, rows: Vec<usize>) -> Bound<'_, PyArray1<isize>> {
    PyArray1::from_vec(py, rows.into_iter().map(|row| row as isize).collect())
}

#[derive(Clone, Copy)]
pub enum Floats<'a> {
    Single(&'a [f32]),
    Double(&'a [f64]),
}

/// Runs `$body` with `$values` bound to the slice inside some [`Floats`].
macro_rules! with_floats {
    ($floats:expr, $values:ident => $body:expr) => {
        match $floats {
            $crate::arrays::Floats::Single($values) => $body,
            $crate::arrays::Floats::Double($values) => $body,
        }
    };
}
pub(crate) use with_floats;

/// A plain `ndarray` of native, aligned, contiguous floats, in up to three dimensions.
#[derive(Clone, Copy)]
pub struct FloatArray<'a> {
    pub values: Entries<'a>,
    /// The shape is copied, since NumPy frees its own when another thread reshapes the array.
    pub rows: usize,
    pub columns: Option<usize>,
    row_major: bool,
    /// The length of a third dimension, after that of the columns.
    inner: Option<usize>,
}

impl<'a> FloatArray<'a> {
    /// A user's own array, if it needs nothing of the Python layer.
    #[inline(always)]
    pub fn borrow(object: &'a Bound<'_, PyAny>) -> Option<Self> {
        Self::read(object).filter(|array| array.inner.is_none() && !matches!(array.values, Entries::Brain(_)))
    }

    /// The Python layer passes bfloat16 as two bytes of no type.
    #[inline(always)]
    fn read(object: &'a Bound<'_, PyAny>) -> Option<Self> {
        let array = object
            .cast_exact::<PyUntypedArray>()
            .ok()
            .filter(|array| array.is_contiguous() && array.is_aligned())?;
        let (rows, columns, inner) = match *array.shape() {
            [rows] => (rows, None, None),
            [rows, columns] => (rows, Some(columns), None),
            [outer, columns, inner] if array.is_c_contiguous() => (outer * inner, Some(columns), Some(inner)),
            _ => return None,
        };
        // SAFETY: `array` is an ndarray, so its fields and its descriptor's can be read. The flags and
        // the type number say that `data` holds `len` values; see the module's comment on writes.
        let values = unsafe {
            let fields = &*_PyArray_GET_ITEM_DATA(array.as_array_ptr());
            let descriptor = &*_PyDataType_GET_ITEM_DATA(fields.descr);
            let swapped = if cfg!(target_endian = "little") { b'>' } else { b'<' };
            let len = array.len();
            let data = if len == 0 { std::ptr::dangling::<f64>().cast() } else { fields.data.cast_const() };
            if descriptor.byteorder as u8 == swapped {
                return None;
            } else if descriptor.type_num == NPY_TYPES::NPY_DOUBLE as i32 {
                Entries::Double(std::slice::from_raw_parts(data.cast(), len))
            } else if descriptor.type_num == NPY_TYPES::NPY_FLOAT as i32 {
                Entries::Single(std::slice::from_raw_parts(data.cast(), len))
            } else if descriptor.type_num == NPY_TYPES::NPY_HALF as i32 {
                Entries::Half(std::slice::from_raw_parts(data.cast(), len))
            } else if descriptor.type_num == NPY_TYPES::NPY_VOID as i32
                && array.dtype().itemsize() == 2
                && data.addr().is_multiple_of(2)
            {
                Entries::Brain(std::slice::from_raw_parts(data.cast(), len))
            } else {
                return None;
            }
        };
        Some(Self { values, rows, columns, inner, row_major: array.is_c_contiguous() })
    }

    pub fn require(object: &'a Bound<'_, PyAny>) -> PyResult<Self> {
        Self::read(object).ok_or_else(unreadable)
    }

    pub fn floats(&self) -> PyResult<Floats<'a>> {
        match self.values {
            Entries::Single(values) => Ok(Floats::Single(values)),
            Entries::Double(values) => Ok(Floats::Double(values)),
            _ => Err(unreadable()),
        }
    }

    /// If it has one dimension, it is column `single` of two.
    pub fn posteriors(&self, single: usize) -> leastcost::Result<Posteriors<'a>> {
        with_entries!(self.values, values => match (self.columns, self.inner) {
            (Some(columns), Some(inner)) => Posteriors::planes(values, columns, inner),
            (Some(columns), _) if self.row_major => Posteriors::row_major(values, columns),
            (Some(columns), _) => Posteriors::column_major(values, columns),
            _ => Posteriors::single_column(values, single),
        })
    }
}

/// One amount: a number, or a column.
#[derive(FromPyObject)]
pub enum AmountArgument<'py> {
    Each(Array<'py, f64>),
    All(f64),
}

pub fn amounts<'a>(arguments: &'a [AmountArgument<'_>]) -> PyResult<Vec<Amount<'a>>> {
    let borrow = |argument: &'a AmountArgument| match argument {
        AmountArgument::Each(column) => slice(column).map(Amount::Each),
        AmountArgument::All(value) => Ok(Amount::All(*value)),
    };
    arguments.iter().map(borrow).collect()
}

/// Runs `$body` with `$array` bound to `$object` as an array of the first type that fits.
macro_rules! with_element {
    ($object:expr, [$($element:ty),*], $array:ident => $body:expr) => {
        $(if let Ok($array) = $object.cast::<numpy::PyArrayDyn<$element>>() {
            $body
        } else)* {
            Err(pyo3::exceptions::PyTypeError::new_err("the extension was given an array of the wrong type"))
        }
    };
}
pub(crate) use with_element;
