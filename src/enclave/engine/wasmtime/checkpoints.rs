//! Adds places at which a guest can yield.
//!
//! Wasmtime looks at the fuel only on entering a function or a loop. A guest could recurse deeply and then unwind
//! through long stretches of code that has neither, holding the thread for seconds. An empty loop is valid anywhere and
//! does nothing but that check, so we add one at intervals, and before enough functions return to keep unwinding short.

use std::mem::replace;
use wasmparser::{FunctionBody, Operator, Parser, Payload, TypeRef};
use wasmtime::Result;

const EMPTY_LOOP: [u8; 3] = [0x03, 0x40, 0x0B];
/// In units of `work_of`: a tenth of the fuel after which a guest parks.
const WORK_BETWEEN_CHECKS: u32 = 10_000;
/// The most that a call can have done since its last check, when it returns.
const UNCHECKED_MAX: u32 = 2 * WORK_BETWEEN_CHECKS;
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

/// Operators that can leave the guest's code take much longer than the others.
fn work_of(operator: &Operator) -> u32 {
    use Operator::*;
    match operator {
        Call { .. } | CallIndirect { .. } | MemoryGrow { .. } | TableGrow { .. } => 10,
        MemoryFill { .. } | MemoryCopy { .. } | MemoryInit { .. } | DataDrop { .. } | ElemDrop { .. } => 10,
        TableFill { .. } | TableCopy { .. } | TableInit { .. } | TableGet { .. } | RefFunc { .. } => 10,
        _ => 1,
    }
}

/// What a function's body says about the work that it can leave unchecked.
#[derive(Default)]
struct Outline {
    own_work: u32,
    /// Positions in the code section.
    callees: Vec<usize>,
    /// An import or a table can lead anywhere, even back here.
    has_unknown_callee: bool,
    /// Its callee returns in its place, past any check of its own.
    has_tail_call: bool,
}

impl Outline {
    fn of(body: &FunctionBody, import_count: u32) -> Result<Self> {
        let mut outline = Self::default();
        for operator in body.get_operators_reader()? {
            let operator = operator?;
            outline.own_work = WORK_BETWEEN_CHECKS.min(outline.own_work + work_of(&operator));
            match operator {
                Operator::Call { function_index } if function_index >= import_count => {
                    outline.callees.push((function_index - import_count) as usize);
                }
                Operator::Call { .. } | Operator::CallIndirect { .. } => outline.has_unknown_callee = true,
                Operator::ReturnCall { .. } | Operator::ReturnCallIndirect { .. } => outline.has_tail_call = true,
                _ => {}
            }
        }
        Ok(outline)
    }
}

/// Which functions must check before they return from having made a call.
///
/// Entering a function is a check, so a call leaves unchecked at most its own work and what one callee left. We add
/// that up from the leaves, and check where it would pass UNCHECKED_MAX. A callee that is still being visited counts
/// as that much, which puts a check in every cycle.
fn choose_checked_returns(outlines: &[Outline]) -> Vec<bool> {
    let mut is_checked = vec![false; outlines.len()];
    let mut is_seen = vec![false; outlines.len()];
    let mut unchecked = vec![UNCHECKED_MAX; outlines.len()];
    // Not recursive, since the guest chooses the depth.
    let mut path = Vec::new();
    for root in 0..outlines.len() {
        if !replace(&mut is_seen[root], true) {
            path.push((root, outlines[root].callees.iter()));
        }
        while let Some((function, callees)) = path.last_mut() {
            if let Some(&callee) = callees.find(|&&callee| !replace(&mut is_seen[callee], true)) {
                path.push((callee, outlines[callee].callees.iter()));
                continue;
            }
            let outline = &outlines[*function];
            let work = outline.own_work + outline.callees.iter().map(|&callee| unchecked[callee]).max().unwrap_or(0);
            is_checked[*function] = outline.has_unknown_callee || work > UNCHECKED_MAX;
            if !outline.has_tail_call {
                // Even a function that checks can return before it has made a call.
                unchecked[*function] = if is_checked[*function] { outline.own_work } else { work };
            }
            path.pop();
        }
    }
    is_checked
}

/// Whether the operator can leave its function, from inside `depth` blocks.
fn may_return(operator: &Operator, depth: u32) -> bool {
    match operator {
        Operator::Return | Operator::ReturnCall { .. } | Operator::ReturnCallIndirect { .. } => true,
        Operator::End => depth == 0,
        Operator::Br { relative_depth } | Operator::BrIf { relative_depth } => *relative_depth == depth,
        Operator::BrTable { targets } => {
            targets.default() == depth || targets.targets().any(|target| target.is_ok_and(|target| target == depth))
        }
        _ => false,
    }
}

fn rewrite_function(wasm: &[u8], body: &FunctionBody, checks_returns: bool) -> Result<Vec<u8>> {
    let mut out = Vec::new();
    let mut copied = body.range().start;
    let mut operators = body.get_operators_reader()?;
    let mut depth = 0;
    let mut has_called = false;
    let mut until_check = WORK_BETWEEN_CHECKS;
    // A branch could skip the check at an interval, so each block that holds one gets another where such a branch
    // lands. Those blocks are the outermost `guarded_depth`.
    let mut guarded_depth = 0;
    let mut is_landing = false;
    while !operators.eof() {
        let (operator, offset) = operators.read_with_offset()?;
        until_check = until_check.saturating_sub(work_of(&operator));
        if until_check == 0 || is_landing || (checks_returns && has_called && may_return(&operator, depth)) {
            out.extend_from_slice(&wasm[copied..offset]);
            out.extend_from_slice(&EMPTY_LOOP);
            copied = offset;
        }
        if until_check == 0 {
            until_check = WORK_BETWEEN_CHECKS;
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

fn rewrite_code(wasm: &[u8], bodies: &[FunctionBody], import_count: u32) -> Result<Vec<u8>> {
    let outlines = bodies.iter().map(|body| Outline::of(body, import_count)).collect::<Result<Vec<_>>>()?;
    let mut code = Vec::new();
    put_number(&mut code, bodies.len());
    for (body, checks_returns) in bodies.iter().zip(choose_checked_returns(&outlines)) {
        put_sized(&mut code, &rewrite_function(wasm, body, checks_returns)?);
    }
    Ok(code)
}

/// Returns a core module that behaves like `wasm`, which must be valid, with no custom section but its names.
pub fn add(wasm: &[u8]) -> Result<Vec<u8>> {
    let mut out = Vec::with_capacity(wasm.len());
    let mut import_count = 0;
    let mut bodies = Vec::new();
    let mut body_count = 0;
    for payload in Parser::new(0).parse_all(wasm) {
        let payload = payload?;
        if let Payload::ImportSection(imports) = &payload {
            for import in imports.clone().into_imports() {
                import_count += u32::from(matches!(import?.ty, TypeRef::Func(_)));
            }
        }
        match payload {
            Payload::Version { .. } => out.extend_from_slice(&wasm[..PREAMBLE_BYTES]),
            Payload::CustomSection(section) => crate::names::keep(&section, &mut out),
            Payload::CodeSectionStart { count, .. } => body_count = count as usize,
            Payload::CodeSectionEntry(body) => {
                bodies.push(body);
                if bodies.len() == body_count {
                    out.push(CODE_SECTION);
                    put_sized(&mut out, &rewrite_code(wasm, &bodies, import_count)?);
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
