//! NumPy reads DLPack tensors in place, but has no type for bfloat16.

use std::ffi::c_void;

use pyo3::prelude::*;
use pyo3::types::PyCapsule;

const UNSIGNED: u8 = 1;
const BFLOAT: u8 = 4;
/// In version 1, a version, two pointers and the flags come before the tensor.
const VERSIONED_HEADER: usize = 16 + 2 * size_of::<usize>();

/// The first fields of a `DLTensor`, as in dlpack.h.
#[repr(C)]
struct Tensor {
    _data: *mut c_void,
    _device: [i32; 2],
    _dimensions: i32,
    code: u8,
    bits: u8,
}

/// If the capsule holds bfloat16, says so and describes it as unsigned integers. The data is not touched.
#[pyfunction]
pub fn relabel_bfloat16(capsule: &Bound<'_, PyCapsule>) -> PyResult<bool> {
    let (start, skip) = match capsule.pointer_checked(Some(c"dltensor")) {
        Ok(start) => (start, 0),
        Err(_) => (capsule.pointer_checked(Some(c"dltensor_versioned"))?, VERSIONED_HEADER),
    };
    // SAFETY: a capsule of either name holds a description that was made for its consumer alone.
    let tensor = unsafe { start.byte_add(skip).cast::<Tensor>().as_mut() };
    let is_bfloat16 = (tensor.code, tensor.bits) == (BFLOAT, 16);
    if is_bfloat16 {
        tensor.code = UNSIGNED;
    }
    Ok(is_bfloat16)
}
