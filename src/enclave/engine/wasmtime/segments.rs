//! Cuts large data segments into pieces, and joins small ones.
//!
//! Wasmtime copies each active segment into a new instance in one step, and looks at the fuel between two of them. A
//! guest that starts from a snapshot of its memory has segments of many megabytes, or thousands of tiny ones, for each
//! of which Wasmtime compiles a copy of its own.

use std::borrow::Cow;
use wasm_encoder::{ConstExpr, DataCountSection, DataSection, Module, RawSection, SectionId};
use wasmparser::{Data, DataKind, Operator, Parser, Payload, TypeRef};
use wasmtime::Result;

const PIECE_BYTES: usize = 64 << 10;
const GAP_MAX_BYTES: usize = 256;

fn is_active(segment: &Data) -> bool {
    matches!(segment.kind, DataKind::Active { .. })
}

/// Adds pieces that write what one active segment would. If it is out of bounds, some may write before one traps.
/// Nothing can see that: a trap ends the instance.
fn add_pieces(section: &mut DataSection, memory: u32, start: &ConstExpr, bytes: &[u8]) {
    let (first, rest) = bytes.split_at(bytes.len().min(PIECE_BYTES));
    section.active(memory, start, first.iter().copied());
    for (piece, distance) in rest.chunks(PIECE_BYTES).zip((PIECE_BYTES..).step_by(PIECE_BYTES)) {
        section.active(memory, &start.clone().with_i32_const(distance as i32).with_i32_add(), piece.iter().copied());
    }
}

/// The active segments as runs of bytes, each with its offset, for a first memory that is still all zeros. None unless
/// they are at constant offsets in that memory, and in order.
fn join(segments: &[Data]) -> Option<Vec<(usize, Vec<u8>)>> {
    let mut runs: Vec<(usize, Vec<u8>)> = Vec::new();
    for segment in segments {
        let DataKind::Active { memory_index, offset_expr } = &segment.kind else { continue };
        let mut operators = offset_expr.get_operators_reader();
        let (0, Ok(Operator::I32Const { value }), Ok(Operator::End)) =
            (memory_index, operators.read(), operators.read())
        else {
            return None;
        };
        let offset = value as u32 as usize;
        match runs.last_mut() {
            Some((start, bytes)) if offset < *start + bytes.len() => return None,
            Some((start, bytes)) if offset <= *start + bytes.len() + GAP_MAX_BYTES => {
                bytes.resize(offset - *start, 0);
                bytes.extend_from_slice(segment.data);
            }
            _ => runs.push((offset, segment.data.into())),
        }
    }
    Some(runs)
}

fn add_active(section: &mut DataSection, segments: &[Data], imports_memory: bool) -> Result<()> {
    if !imports_memory && let Some(runs) = join(segments) {
        for (start, bytes) in runs {
            add_pieces(section, 0, &ConstExpr::i32_const(start as i32), &bytes);
        }
        return Ok(());
    }
    for segment in segments {
        let DataKind::Active { memory_index, offset_expr } = &segment.kind else { continue };
        let mut reader = offset_expr.get_binary_reader();
        let without_end = reader.read_bytes(reader.bytes_remaining() - 1)?;
        add_pieces(section, *memory_index, &ConstExpr::raw(without_end.iter().copied()), segment.data);
    }
    Ok(())
}

/// Returns a core module that behaves like `wasm`, which must be valid.
pub fn cut(wasm: &[u8]) -> Result<Cow<'_, [u8]>> {
    let mut sections = Vec::new();
    let mut segments = Vec::new();
    let mut code_names_segments = false;
    let mut imports_memory = false;
    for payload in Parser::new(0).parse_all(wasm) {
        let payload = payload?;
        sections.extend(payload.as_section());
        match payload {
            Payload::DataSection(reader) => segments = reader.into_iter().collect::<Result<_, _>>()?,
            Payload::DataCountSection { .. } => code_names_segments = true,
            Payload::ImportSection(imports) => {
                for import in imports.into_imports() {
                    imports_memory |= matches!(import?.ty, TypeRef::Memory(_));
                }
            }
            _ => {}
        }
    }
    let active = segments.iter().filter(|segment| is_active(segment));
    if active.map(|segment| segment.data.len()).sum::<usize>() <= PIECE_BYTES {
        return Ok(wasm.into());
    }
    let mut data = DataSection::new();
    if code_names_segments {
        // These keep their numbers. To the code, an active segment is an empty one.
        for segment in &segments {
            data.passive(if is_active(segment) { &[] } else { segment.data }.iter().copied());
        }
    }
    add_active(&mut data, &segments, imports_memory)?;

    let mut module = Module::new();
    for (id, range) in sections {
        if id == SectionId::Data as u8 {
            module.section(&data);
        } else if id == SectionId::DataCount as u8 {
            module.section(&DataCountSection { count: data.len() });
        } else {
            module.section(&RawSection { id, data: &wasm[range] });
        }
    }
    Ok(module.finish().into())
}
