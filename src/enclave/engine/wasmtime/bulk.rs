//! Cuts `memory.fill`, `memory.copy` and `memory.init` into steps.
//!
//! Wasmtime never interrupts one instruction, and each of these can cover a guest's whole memory. So we replace them
//! with calls of functions, added at the module's end, that do the same work in a loop, where the fuel is checked.
//! An operation that is out of bounds may now write before it traps. Nothing can see that: a trap ends the instance.

use std::borrow::Cow;
use std::collections::BTreeMap;
use wasm_encoder::{BlockType, CodeSection, Encode, Function, InstructionSink, Module, RawSection, SectionId};
use wasmparser::{BinaryReader, FunctionBody, Operator, Parser, Payload, TypeRef};
use wasmtime::Result;

const STEP_BYTES: i32 = 64 << 10;
/// `(func (param i32 i32 i32))`
const HELPER_TYPE: [u8; 6] = [0x60, 3, 0x7F, 0x7F, 0x7F, 0];
// A helper's parameters. For a fill, FROM is the value.
const TO: u32 = 0;
const FROM: u32 = 1;
const LEN: u32 = 2;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Bulk {
    Fill { memory: u32 },
    Copy { to: u32, from: u32 },
    Init { memory: u32, data: u32 },
}

impl Bulk {
    fn of(operator: &Operator) -> Option<Self> {
        match *operator {
            Operator::MemoryFill { mem } => Some(Self::Fill { memory: mem }),
            Operator::MemoryCopy { dst_mem, src_mem } => Some(Self::Copy { to: dst_mem, from: src_mem }),
            Operator::MemoryInit { data_index, mem } => Some(Self::Init { memory: mem, data: data_index }),
            _ => None,
        }
    }

    fn emit(self, code: &mut InstructionSink) {
        match self {
            Self::Fill { memory } => code.memory_fill(memory),
            Self::Copy { to, from } => code.memory_copy(to, from),
            Self::Init { memory, data } => code.memory_init(memory, data),
        };
    }

    /// The parameters that are positions.
    fn cursors(self) -> &'static [u32] {
        if matches!(self, Self::Fill { .. }) { &[TO] } else { &[TO, FROM] }
    }

    fn emit_steps_upwards(self, code: &mut InstructionSink) {
        code.loop_(BlockType::Empty).local_get(TO).local_get(FROM).i32_const(STEP_BYTES);
        self.emit(code);
        for &cursor in self.cursors() {
            code.local_get(cursor).i32_const(STEP_BYTES).i32_add().local_set(cursor);
        }
        code.local_get(LEN).i32_const(STEP_BYTES).i32_sub().local_tee(LEN);
        code.i32_const(STEP_BYTES).i32_gt_u().br_if(0).end();
    }

    fn emit_steps_downwards(self, code: &mut InstructionSink) {
        code.loop_(BlockType::Empty).local_get(LEN).i32_const(STEP_BYTES).i32_sub().local_set(LEN);
        code.local_get(TO).local_get(LEN).i32_add().local_get(FROM).local_get(LEN).i32_add().i32_const(STEP_BYTES);
        self.emit(code);
        code.local_get(LEN).i32_const(STEP_BYTES).i32_gt_u().br_if(0).end();
    }

    /// Takes whole steps until at most one is left, and then does the rest.
    fn helper(self) -> Function {
        let mut function = Function::new([]);
        let code = &mut function.instructions();
        code.block(BlockType::Empty).local_get(LEN).i32_const(STEP_BYTES).i32_le_u().br_if(0);
        // Steps would wrap around where the whole operation traps.
        for &cursor in self.cursors() {
            code.local_get(cursor).i64_extend_i32_u().local_get(LEN).i64_extend_i32_u().i64_add();
            code.i64_const(1 << 32).i64_gt_u().br_if(0);
        }
        // The ranges may overlap, even in two memories, since one can be imported twice.
        if matches!(self, Self::Copy { .. }) {
            code.local_get(TO).local_get(FROM).i32_gt_u().if_(BlockType::Empty);
            self.emit_steps_downwards(code);
            code.br(1).end();
        }
        self.emit_steps_upwards(code);
        code.end().local_get(TO).local_get(FROM).local_get(LEN);
        self.emit(code);
        code.end();
        function
    }
}

#[derive(Default)]
struct Rewriter {
    type_count: u32,
    function_count: u32,
    /// Each operation's place among the added functions.
    helpers: BTreeMap<Bulk, u32>,
    code: CodeSection,
}

impl Rewriter {
    fn add_function(&mut self, wasm: &[u8], body: &FunctionBody) -> Result<()> {
        let mut out = Vec::new();
        let mut copied = body.range().start;
        let mut operators = body.get_operators_reader()?;
        let mut is_short = false;
        while !operators.eof() {
            let (operator, offset) = operators.read_with_offset()?;
            if let Some(bulk) = Bulk::of(&operator).filter(|_| !is_short) {
                let next = self.helpers.len() as u32;
                out.extend_from_slice(&wasm[copied..offset]);
                InstructionSink::new(&mut out).call(self.function_count + *self.helpers.entry(bulk).or_insert(next));
                copied = operators.original_position();
            }
            // A length that is a small constant is left to Wasmtime, which may inline the copy.
            is_short = matches!(operator, Operator::I32Const { value: 0..=STEP_BYTES });
        }
        out.extend_from_slice(&wasm[copied..body.range().end]);
        self.code.raw(&out);
        Ok(())
    }

    fn read(&mut self, wasm: &[u8], payload: Payload) -> Result<()> {
        match payload {
            Payload::TypeSection(types) => self.type_count = types.count(),
            Payload::ImportSection(imports) => {
                for import in imports.into_imports() {
                    self.function_count += u32::from(matches!(import?.ty, TypeRef::Func(_)));
                }
            }
            Payload::FunctionSection(functions) => self.function_count += functions.count(),
            Payload::CodeSectionEntry(body) => self.add_function(wasm, &body)?,
            _ => {}
        }
        Ok(())
    }
}

/// A section's contents, with `count` copies of `item` at the end.
fn extended(contents: &[u8], item: &[u8], count: usize) -> Result<Vec<u8>> {
    let mut reader = BinaryReader::new(contents, 0);
    let mut out = Vec::new();
    (reader.read_var_u32()? as usize + count).encode(&mut out);
    out.extend_from_slice(&contents[reader.current_position()..]);
    out.extend(item.repeat(count));
    Ok(out)
}

/// Returns a core module that behaves like `wasm`, which must be valid.
pub fn cut(wasm: &[u8]) -> Result<Cow<'_, [u8]>> {
    let mut rewriter = Rewriter::default();
    let mut sections = Vec::new();
    for payload in Parser::new(0).parse_all(wasm) {
        let payload = payload?;
        sections.extend(payload.as_section());
        rewriter.read(wasm, payload)?;
    }
    let Rewriter { type_count, helpers, mut code, .. } = rewriter;
    if helpers.is_empty() {
        return Ok(wasm.into());
    }
    let mut helpers = Vec::from_iter(helpers);
    helpers.sort_by_key(|&(_, place)| place);
    for (bulk, _) in &helpers {
        code.function(&bulk.helper());
    }
    let mut helper_type_index = Vec::new();
    type_count.encode(&mut helper_type_index);

    let mut module = Module::new();
    for (id, range) in sections {
        let data = &wasm[range];
        if id == SectionId::Type as u8 {
            module.section(&RawSection { id, data: &extended(data, &HELPER_TYPE, 1)? });
        } else if id == SectionId::Function as u8 {
            module.section(&RawSection { id, data: &extended(data, &helper_type_index, helpers.len())? });
        } else if id == SectionId::Code as u8 {
            module.section(&code);
        } else {
            module.section(&RawSection { id, data });
        }
    }
    Ok(module.finish().into())
}
