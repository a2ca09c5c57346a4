//! Adds places at which a guest can yield.
//!
//! Wasmtime looks at the fuel only on entering a function or a loop. A guest could recurse deeply and then unwind
//! through long stretches of code that has neither, holding the thread for seconds. An empty loop is valid anywhere and
//! does nothing but that check, so we add one before a function that has made a call returns, and at intervals.

use wasmparser::{FunctionBody, Operator, Parser, Payload};
use wasmtime::Result;

const EMPTY_LOOP: [u8; 3] = [0x03, 0x40, 0x0B];
const OPERATORS_BETWEEN_CHECKS: u32 = 2000;
const CODE_SECTION: u8 = 10;
const PREAMBLE_BYTES: usize = 8;

fn put_number(out: &mut Vec<u8>, mut number: usize) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}

fn put_sized(out: &mut Vec<u8>, bytes: &[u8]) {
    put_number(out, bytes.len());
    out.extend_from_slice(bytes);
}

/// Whether the operator can leave its function, from inside `depth` blocks.
fn may_return(operator: &Operator, depth: u32) -> bool {
    match operator {
        Operator::Return => true,
        Operator::End => depth == 0,
        Operator::Br { relative_depth } | Operator::BrIf { relative_depth } => *relative_depth == depth,
        Operator::BrTable { targets } => {
            targets.default() == depth || targets.targets().any(|target| target.is_ok_and(|target| target == depth))
        }
        _ => false,
    }
}

fn rewrite_function(wasm: &[u8], body: &FunctionBody) -> Result<Vec<u8>> {
    let mut out = Vec::new();
    let mut copied = body.range().start;
    let mut operators = body.get_operators_reader()?;
    let mut depth = 0;
    let mut has_called = false;
    let mut until_check = OPERATORS_BETWEEN_CHECKS;
    // A branch could skip the check at an interval, so each block that holds one gets another where such a branch
    // lands. Those blocks are the outermost `guarded_depth`.
    let mut guarded_depth = 0;
    let mut is_landing = false;
    while !operators.eof() {
        let (operator, offset) = operators.read_with_offset()?;
        until_check -= 1;
        if until_check == 0 || is_landing || (has_called && may_return(&operator, depth)) {
            out.extend_from_slice(&wasm[copied..offset]);
            out.extend_from_slice(&EMPTY_LOOP);
            copied = offset;
        }
        if until_check == 0 {
            until_check = OPERATORS_BETWEEN_CHECKS;
            guarded_depth = depth;
        }
        is_landing = matches!(operator, Operator::End | Operator::Else) && depth <= guarded_depth;
        match operator {
            Operator::Block { .. } | Operator::Loop { .. } | Operator::If { .. } => depth += 1,
            Operator::End => depth = depth.saturating_sub(1),
            Operator::Call { .. } | Operator::CallIndirect { .. } => has_called = true,
            _ => {}
        }
        guarded_depth = guarded_depth.min(depth);
    }
    out.extend_from_slice(&wasm[copied..body.range().end]);
    Ok(out)
}

/// Returns a core module that behaves like `wasm`, with no custom section but its names.
pub fn add(wasm: &[u8]) -> Result<Vec<u8>> {
    let mut out = Vec::with_capacity(wasm.len());
    let mut code = Vec::new();
    let mut functions_left = 0;
    for payload in Parser::new(0).parse_all(wasm) {
        match payload? {
            Payload::Version { .. } => out.extend_from_slice(&wasm[..PREAMBLE_BYTES]),
            Payload::CustomSection(section) => crate::names::keep(&section, &mut out),
            Payload::CodeSectionStart { count, .. } => {
                functions_left = count;
                put_number(&mut code, count as usize);
            }
            Payload::CodeSectionEntry(body) => {
                put_sized(&mut code, &rewrite_function(wasm, &body)?);
                functions_left -= 1;
                if functions_left == 0 {
                    out.push(CODE_SECTION);
                    put_sized(&mut out, &std::mem::take(&mut code));
                }
            }
            other => {
                if let Some((id, range)) = other.as_section() {
                    out.push(id);
                    put_sized(&mut out, &wasm[range]);
                }
            }
        }
    }
    Ok(out)
}
