//! Cuts `memory.fill`, `memory.copy` and `memory.init` into steps.
//!
//! Wasmtime never interrupts one instruction, and each of these can cover a guest's whole memory. So we replace them
//! with calls of functions, added at the module's end, that do the same work in a loop, where the fuel is checked.
//! Nearly all lengths are short, and skip that call.
//! An operation that is out of bounds may now write before it traps. Nothing can see that: a trap ends the instance.

use std::borrow::Cow;
use std::collections::BTreeMap;
use wasm_encoder::{BlockType, CodeSection, Encode, Function, InstructionSink, Module, RawSection, SectionId};
use wasmparser::{BinaryReader, FunctionBody, Operator, Parser, Payload, TypeRef};
use wasmtime::Result;

const STEP_BYTES: i32 = 64 << 10;
/// The validator's limit, which counts parameters too.
const LOCALS_MAX: u32 = 50_000;
/// `(func (param i32 i32 i32))`
const HELPER_TYPE: [u8; 6] = [0x60, 3, 0x7F, 0x7F, 0x7F, 0];
const ONE_I32_LOCAL: [u8; 2] = [1, 0x7F];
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
    /// By type. The added functions' type comes after these.
    parameter_counts: Vec<u32>,
    import_count: u32,
    function_types: Vec<u32>,
    /// Each operation's place among the added functions.
    helpers: BTreeMap<Bulk, u32>,
    code: CodeSection,
}

impl Rewriter {
    /// `spare` is a local that can hold the length.
    fn emit_replacement(&mut self, bulk: Bulk, spare: Option<u32>, code: &mut InstructionSink) {
        let next = self.helpers.len() as u32;
        let helper = self.import_count + self.function_types.len() as u32 + *self.helpers.entry(bulk).or_insert(next);
        let Some(len) = spare else {
            code.call(helper);
            return;
        };
        code.local_tee(len).local_get(len).i32_const(STEP_BYTES).i32_le_u();
        code.if_(BlockType::FunctionType(self.parameter_counts.len() as u32));
        bulk.emit(code);
        code.else_().call(helper).end();
    }

    fn add_function(&mut self, wasm: &[u8], body: &FunctionBody) -> Result<()> {
        let mut local_count = self.parameter_counts[self.function_types[self.code.len() as usize] as usize];
        for locals in body.get_locals_reader()? {
            local_count += locals?.0;
        }
        let spare = (local_count < LOCALS_MAX).then_some(local_count);
        let mut operators = body.get_operators_reader()?;
        let start = operators.original_position();
        let mut copied = start;
        let mut rewritten = Vec::new();
        let mut is_short = false;
        while !operators.eof() {
            let (operator, offset) = operators.read_with_offset()?;
            if let Some(bulk) = Bulk::of(&operator).filter(|_| !is_short) {
                rewritten.extend_from_slice(&wasm[copied..offset]);
                self.emit_replacement(bulk, spare, &mut InstructionSink::new(&mut rewritten));
                copied = operators.original_position();
            }
            // A length that is a small constant is left to Wasmtime, which may inline the copy.
            is_short = matches!(operator, Operator::I32Const { value: 0..=STEP_BYTES });
        }
        let added_locals = usize::from(spare.is_some() && copied != start);
        let locals = extended(&wasm[body.range().start..start], &ONE_I32_LOCAL, added_locals)?;
        self.code.raw(&[&locals, &rewritten, &wasm[copied..body.range().end]].concat());
        Ok(())
    }

    fn read(&mut self, wasm: &[u8], payload: Payload) -> Result<()> {
        match payload {
            Payload::TypeSection(types) => {
                for function_type in types.into_iter_err_on_gc_types() {
                    self.parameter_counts.push(function_type?.params().len() as u32);
                }
            }
            Payload::ImportSection(imports) => {
                for import in imports.into_imports() {
                    self.import_count += u32::from(matches!(import?.ty, TypeRef::Func(_)));
                }
            }
            Payload::FunctionSection(types) => self.function_types = types.into_iter().collect::<Result<_, _>>()?,
            Payload::CodeSectionEntry(body) => self.add_function(wasm, &body)?,
            _ => {}
        }
        Ok(())
    }
}

/// A vector, such as a section's contents, with `count` copies of `item` at the end.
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
    let Rewriter { parameter_counts, helpers, mut code, .. } = rewriter;
    if helpers.is_empty() {
        return Ok(wasm.into());
    }
    let mut helpers = Vec::from_iter(helpers);
    helpers.sort_by_key(|&(_, place)| place);
    for (bulk, _) in &helpers {
        code.function(&bulk.helper());
    }
    let mut helper_type_index = Vec::new();
    parameter_counts.len().encode(&mut helper_type_index);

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
