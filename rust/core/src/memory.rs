//! Large buffers: refused, not fatal, when they do not fit.

use crate::{Error, Result};

pub(crate) fn zeroed<T: bytemuck::Zeroable>(len: usize) -> Result<Vec<T>> {
    let bytes = len.saturating_mul(size_of::<T>());
    let buffer = bytemuck::try_zeroed_vec::<T>(len).map_err(|()| Error::Memory { bytes })?;
    #[cfg(target_os = "linux")]
    if bytes >= 4 << 20 {
        let start = buffer.as_ptr().cast::<u8>();
        let skip = start.align_offset(1 << 16);
        // SAFETY: the range lies inside the buffer, and the advice changes no contents. Without
        // huge pages, faulting the buffer in takes longer than most samplers take to fill it.
        unsafe {
            libc::madvise(start.add(skip).cast_mut().cast(), bytes - skip, libc::MADV_HUGEPAGE);
        }
    }
    Ok(buffer)
}

/// Cuts `buffer` into consecutive pieces of the given lengths.
pub(crate) fn pieces<T>(mut buffer: &mut [T], lengths: impl IntoIterator<Item = usize>) -> Vec<&mut [T]> {
    let cut = |len| buffer.split_off_mut(..len).expect("the pieces fit the buffer");
    lengths.into_iter().map(cut).collect()
}
