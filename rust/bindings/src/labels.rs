//! Columns of labels to positions. Each function returns the first row with an unknown label, if any.

use leastcost::{Error, NumericLabel, TextLabels, encode_rows};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::PyDict;

use crate::arrays::{self, Array, with_element};
use crate::arrow::{self, Codes, Texts};
use crate::errors::run_rows;

fn first_unknown(found: leastcost::Result<()>) -> leastcost::Result<Option<usize>> {
    match found {
        Err(Error::Label { row }) => Ok(Some(row)),
        other => other.map(|()| None),
    }
}

#[pyfunction]
pub fn encode_labels(
    values: &Bound<'_, PyAny>,
    labels: &Bound<'_, PyAny>,
    positions: Vec<u16>,
    out: Array<'_, u16>,
) -> PyResult<Option<usize>> {
    let (py, out) = (out.py(), arrays::output(&out)?);
    with_element!(values, [i64, i32, i16, i8, u64, u32, u16, u8, f64, f32], values => {
        let (values, labels) = (arrays::slice(values)?, arrays::slice(labels.cast()?)?);
        run_rows(py, values.len(), || first_unknown(leastcost::encode_labels(values, labels, &positions, out)))
    })
}

#[derive(FromPyObject)]
pub struct TextArgument {
    encoded: PyBackedBytes,
    position: u16,
}

fn known(labels: &[TextArgument]) -> TextLabels<'_> {
    TextLabels::new(&labels.iter().map(|label| (&label.encoded[..], label.position)).collect::<Vec<_>>())
}

/// `bytes` holds texts of one width.
#[pyfunction]
pub fn encode_fixed_width(
    bytes: Array<'_, u8>,
    labels: Vec<TextArgument>,
    out: Array<'_, u16>,
) -> PyResult<Option<usize>> {
    let (py, bytes, out) = (out.py(), arrays::slice(&bytes)?, arrays::output(&out)?);
    let width = bytes.len() / out.len().max(1);
    let known = known(&labels);
    run_rows(py, out.len(), || {
        first_unknown(encode_rows(|row| known.position((bytes, row * width..(row + 1) * width)), out))
    })
}

/// `column` holds text, perhaps in a dictionary, and no nulls. What cannot be read counts as unknown.
#[pyfunction]
pub fn encode_arrow(
    column: &Bound<'_, PyAny>,
    labels: Vec<TextArgument>,
    out: Array<'_, u16>,
) -> PyResult<Option<usize>> {
    let (known, mut out, mut done) = (known(&labels), arrays::output(&out)?, 0);
    for chunk in arrow::chunks(column)? {
        let (Some(texts), Some(out)) = (chunk.texts(), out.split_off_mut(..chunk.len())) else {
            return Ok(Some(done));
        };
        let (codes, is_plain) = (chunk.codes(), !chunk.has_dictionary());
        let unknown = run_rows(column.py(), out.len(), || {
            first_unknown(match codes {
                None if is_plain => encode_texts(&texts, &known, &labels, out),
                None => Err(Error::Label { row: 0 }),
                Some(Codes::U8(codes)) => through_dictionary(codes, &texts, &known, out),
                Some(Codes::U16(codes)) => through_dictionary(codes, &texts, &known, out),
                Some(Codes::U32(codes)) => through_dictionary(codes, &texts, &known, out),
                Some(Codes::U64(codes)) => through_dictionary(codes, &texts, &known, out),
            })
        })?;
        if let Some(row) = unknown {
            return Ok(Some(done + row));
        }
        done += chunk.len();
    }
    Ok((!out.is_empty()).then_some(done))
}

fn encode_texts(
    texts: &Texts,
    known: &TextLabels,
    labels: &[TextArgument],
    out: &mut [u16],
) -> leastcost::Result<()> {
    let views = match texts {
        Texts::Views(views, _) if labels.iter().all(|label| label.encoded.len() <= 12) => {
            views.as_chunks::<16>().0
        }
        _ => return encode_rows(|row| known.position(texts.get(row)), out),
    };
    // The view of a short text is its length and its bytes, padded with zeros, so it can be looked up whole.
    let view = |text: &[u8]| [&(text.len() as u32).to_ne_bytes(), text, &[0; 12][text.len()..]].concat();
    let short: Vec<_> = labels.iter().map(|label| (view(&label.encoded), label.position)).collect();
    let short =
        TextLabels::new(&short.iter().map(|(view, position)| (&view[..], *position)).collect::<Vec<_>>());
    encode_rows(|row| short.position((&views[row], 0..16)), out)
}

fn through_dictionary<T: NumericLabel + TryFrom<usize>>(
    codes: &[T],
    dictionary: &Texts,
    known: &TextLabels,
    out: &mut [u16],
) -> leastcost::Result<()> {
    let entry = |code| Some((T::try_from(code).ok()?, known.position(dictionary.get(code))?));
    let (labels, positions): (Vec<T>, Vec<u16>) = (0..dictionary.len()).filter_map(entry).unzip();
    leastcost::encode_labels(codes, &labels, &positions, out)
}

/// Python objects can only be read here. Columns of them mostly repeat a few, which are known by address.
#[pyfunction]
pub fn encode_objects(
    values: Array<'_, Py<PyAny>>,
    known: &Bound<'_, PyDict>,
    out: Array<'_, u16>,
) -> PyResult<Option<usize>> {
    let mut recent: [Option<(Bound<'_, PyAny>, u16)>; 256] = std::array::from_fn(|_| None);
    for (row, (value, out)) in arrays::slice(&values)?.iter().zip(arrays::output(&out)?).enumerate() {
        let slot = &mut recent[(value.as_ptr().addr() as u32).wrapping_mul(0x9E37_79B9) as usize >> 24];
        *out = match slot {
            Some((seen, position)) if seen.is(value) => *position,
            _ => {
                let value = value.bind(known.py()).clone();
                let Some(position) = known.get_item(&value)? else { return Ok(Some(row)) };
                slot.insert((value, position.extract()?)).1
            }
        };
    }
    Ok(None)
}
