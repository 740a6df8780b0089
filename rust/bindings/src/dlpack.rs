//! NumPy reads DLPack tensors in place, but has no type for bfloat16.

use std::ffi::c_void;

use pyo3::prelude::*;
use pyo3::types::PyCapsule;

const UNSIGNED: u8 = 1;
const BFLOAT: u8 = 4;

/// The first fields of a `DLManagedTensor`, as in dlpack.h.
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
    // SAFETY: a capsule of that name holds a description that was made for its consumer alone.
    let tensor = unsafe { capsule.pointer_checked(Some(c"dltensor"))?.cast::<Tensor>().as_mut() };
    let is_bfloat16 = (tensor.code, tensor.bits) == (BFLOAT, 16);
    if is_bfloat16 {
        tensor.code = UNSIGNED;
    }
    Ok(is_bfloat16)
}
