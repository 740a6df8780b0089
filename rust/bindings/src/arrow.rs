//! Borrowing columns of text through Arrow's C stream interface, which pandas, Polars and pyarrow offer.
//!
//! The structs and the layouts are those of <https://arrow.apache.org/docs/format/CDataInterface.html>.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::mem::MaybeUninit;

use leastcost::Text;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

#[repr(C)]
struct Schema {
    format: *const c_char,
    _name: *const c_char,
    _metadata: *const c_char,
    _flags: i64,
    _child_count: i64,
    _children: *mut *mut Schema,
    dictionary: *mut Schema,
    release: Option<unsafe extern "C" fn(*mut Schema)>,
    _private: *mut c_void,
}

#[repr(C)]
struct RawArray {
    length: i64,
    _null_count: i64,
    offset: i64,
    buffer_count: i64,
    _child_count: i64,
    buffers: *const *const c_void,
    _children: *mut *mut RawArray,
    dictionary: *mut RawArray,
    release: Option<unsafe extern "C" fn(*mut RawArray)>,
    _private: *mut c_void,
}

#[repr(C)]
struct Stream {
    get_schema: unsafe extern "C" fn(*mut Stream, *mut Schema) -> c_int,
    get_next: unsafe extern "C" fn(*mut Stream, *mut RawArray) -> c_int,
    _get_last_error: *const c_void,
    release: *const c_void,
    _private: *mut c_void,
}

/// A part of a column, released when it is dropped.
pub struct Chunk {
    array: RawArray,
    format: String,
    dictionary_format: Option<String>,
}

impl Drop for Chunk {
    fn drop(&mut self) {
        // SAFETY: the stream handed the array over, and it is released this once.
        self.array.release.inspect(|release| unsafe { release(&raw mut self.array) });
    }
}

pub fn chunks(column: &Bound<'_, PyAny>) -> PyResult<Vec<Chunk>> {
    let capsule = column.call_method0("__arrow_c_stream__")?.cast_into::<PyCapsule>()?;
    let stream = capsule.pointer_checked(Some(c"arrow_array_stream"))?.cast::<Stream>().as_ptr();
    let check = |fine: bool| {
        fine.then_some(()).ok_or_else(|| PyTypeError::new_err("the Arrow column could not be read"))
    };
    // SAFETY: a capsule of that name holds a stream, which it releases itself. A call that returns 0 has
    // filled the struct that it was given, and an array with no `release` marks the end.
    unsafe {
        let mut schema = MaybeUninit::<Schema>::zeroed().assume_init();
        check(!(*stream).release.is_null() && ((*stream).get_schema)(stream, &raw mut schema) == 0)?;
        let format_of = |schema: &Schema| CStr::from_ptr(schema.format).to_string_lossy().into_owned();
        let (format, dictionary_format) = (format_of(&schema), schema.dictionary.as_ref().map(format_of));
        schema.release.inspect(|release| release(&raw mut schema));
        let mut chunks = Vec::new();
        loop {
            let mut array = MaybeUninit::<RawArray>::zeroed().assume_init();
            check(((*stream).get_next)(stream, &raw mut array) == 0)?;
            if array.release.is_none() {
                return Ok(chunks);
            }
            chunks.push(Chunk {
                array,
                format: format.clone(),
                dictionary_format: dictionary_format.clone(),
            });
        }
    }
}

impl RawArray {
    /// `len` values of a buffer, from `skip` on. `None` if they are not aligned.
    ///
    /// # Safety
    /// The array's format must promise that the buffer holds them.
    unsafe fn buffer<T>(&self, index: usize, skip: i64, len: i64) -> Option<&[T]> {
        if len == 0 {
            return Some(&[]);
        }
        // SAFETY: the caller's.
        unsafe {
            let start = (*self.buffers.add(index)).cast::<T>().add(skip as usize);
            start.is_aligned().then(|| std::slice::from_raw_parts(start, len as usize))
        }
    }

    fn texts(&self, format: &str) -> Option<Texts<'_>> {
        let (skip, len) = (self.offset, self.length);
        // SAFETY: each format's buffers are read as the specification lays them out.
        unsafe {
            match format {
                _ if len == 0 => Some(Texts::Views(&[], Vec::new())),
                "u" => {
                    let ends = self.buffer::<i32>(1, skip, len + 1)?;
                    Some(Texts::Small(ends, self.buffer(2, 0, (*ends.last()?).into())?))
                }
                "U" => {
                    let ends = self.buffer::<i64>(1, skip, len + 1)?;
                    Some(Texts::Large(ends, self.buffer(2, 0, *ends.last()?)?))
                }
                "vu" => {
                    let sizes =
                        self.buffer::<i64>(self.buffer_count as usize - 1, 0, self.buffer_count - 3)?;
                    let data = sizes.iter().zip(2..).map(|(&size, index)| self.buffer(index, 0, size));
                    Some(Texts::Views(self.buffer(1, 16 * skip, 16 * len)?, data.collect::<Option<_>>()?))
                }
                _ => None,
            }
        }
    }
}

impl Chunk {
    pub fn len(&self) -> usize {
        self.array.length as usize
    }

    /// The rows' texts, or those of the dictionary if there is one. `None` for other types.
    pub fn texts(&self) -> Option<Texts<'_>> {
        match &self.dictionary_format {
            // SAFETY: an array whose schema has a dictionary has one too, which lives as long.
            Some(format) => unsafe { self.array.dictionary.as_ref() }?.texts(format),
            None => self.array.texts(&self.format),
        }
    }

    /// The rows' places in the dictionary, if there is one.
    pub fn codes(&self) -> Option<Codes<'_>> {
        let (array, skip, len) = (&self.array, self.array.offset, self.array.length);
        // SAFETY: buffer 1 holds integers of the format's width. Valid ones are not negative.
        unsafe {
            match &self.format[..] {
                "c" | "C" => array.buffer(1, skip, len).map(Codes::U8),
                "s" | "S" => array.buffer(1, skip, len).map(Codes::U16),
                "i" | "I" => array.buffer(1, skip, len).map(Codes::U32),
                "l" | "L" => array.buffer(1, skip, len).map(Codes::U64),
                _ => None,
            }
        }
    }

    pub fn has_dictionary(&self) -> bool {
        self.dictionary_format.is_some()
    }
}

pub enum Codes<'a> {
    U8(&'a [u8]),
    U16(&'a [u16]),
    U32(&'a [u32]),
    U64(&'a [u64]),
}

pub enum Texts<'a> {
    /// Where each text ends, after where the first begins, and their bytes.
    Small(&'a [i32], &'a [u8]),
    Large(&'a [i64], &'a [u8]),
    /// Sixteen bytes for each text, and the buffers of those that are longer than twelve.
    Views(&'a [u8], Vec<&'a [u8]>),
}

impl<'a> Texts<'a> {
    pub fn len(&self) -> usize {
        match self {
            Self::Small(ends, _) => ends.len() - 1,
            Self::Large(ends, _) => ends.len() - 1,
            Self::Views(views, _) => views.len() / 16,
        }
    }

    #[inline(always)]
    pub fn get(&self, row: usize) -> Text<'a> {
        match self {
            Self::Small(ends, bytes) => (bytes, ends[row] as usize..ends[row + 1] as usize),
            Self::Large(ends, bytes) => (bytes, ends[row] as usize..ends[row + 1] as usize),
            Self::Views(views, buffers) => {
                let fields = views[16 * row..][..16].as_chunks().0;
                let field = |at: usize| u32::from_ne_bytes(fields[at]) as usize;
                let (buffer, start) =
                    if field(0) <= 12 { (*views, 16 * row + 4) } else { (buffers[field(2)], field(3)) };
                (buffer, start..start + field(0))
            }
        }
    }
}
