//! Lets a store be put back as it was after instantiation.
//!
//! All that a guest can change is its memory, the globals that its code sets, its tables, and which segments it has
//! dropped. We export the first two under names of our own. A module that could change the others says so with one
//! more export, and is never put back.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::pin::pin;
use std::task::{Context, Poll, Waker};
use wasm_encoder::{Encode, ExportKind, Module, RawSection, SectionId};
use wasmparser::{BinaryReader, Operator, Parser, Payload};
use wasmtime::{AsContextMut, Global, Instance, Memory, Result, Val, ensure};

const PREFIX: &str = "\0state ";
const MEMORY: &str = "\0state memory";
const UNKNOWN: &str = "\0state unknown";
/// In one store. They are found, and put back, in one step.
const GLOBALS_MAX: usize = 4096;

fn global_name(position: usize) -> String {
    format!("{PREFIX}{position}")
}

#[derive(Default)]
struct Changes {
    globals: BTreeSet<u32>,
    has_unknown: bool,
    imported_memories: u32,
    defines_memory: bool,
}

impl Changes {
    fn note(&mut self, operator: &Operator) {
        use Operator::*;
        match *operator {
            GlobalSet { global_index } => drop(self.globals.insert(global_index)),
            TableSet { .. } | TableGrow { .. } | TableFill { .. } | TableCopy { .. } | TableInit { .. } => {
                self.has_unknown = true;
            }
            ElemDrop { .. } | DataDrop { .. } => self.has_unknown = true,
            _ => {}
        }
    }

    fn read(&mut self, payload: Payload) -> Result<()> {
        match payload {
            Payload::ImportSection(imports) => {
                for import in imports.into_imports() {
                    self.imported_memories += u32::from(matches!(import?.ty, wasmparser::TypeRef::Memory(_)));
                }
            }
            Payload::MemorySection(memories) => self.defines_memory = memories.count() > 0,
            Payload::ExportSection(exports) => {
                for export in exports {
                    ensure!(!export?.name.starts_with(PREFIX), "a core module exports a name that is reserved");
                }
            }
            Payload::CodeSectionEntry(body) => {
                for operator in body.get_operators_reader()? {
                    self.note(&operator?);
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn exports(&self) -> Vec<(String, ExportKind, u32)> {
        if self.has_unknown || self.globals.len() > GLOBALS_MAX {
            // Either takes code, so there is a first function.
            return vec![(UNKNOWN.into(), ExportKind::Func, 0)];
        }
        let globals = self.globals.iter().enumerate().map(|(at, &index)| (global_name(at), ExportKind::Global, index));
        globals
            .chain(self.defines_memory.then(|| (MEMORY.into(), ExportKind::Memory, self.imported_memories)))
            .collect()
    }
}

fn export_section(old: &[u8], added: &[(String, ExportKind, u32)]) -> Result<Vec<u8>> {
    let mut reader = BinaryReader::new(old, 0);
    let mut out = Vec::new();
    (reader.read_var_u32()? as usize + added.len()).encode(&mut out);
    out.extend_from_slice(&old[reader.current_position()..]);
    for (name, kind, index) in added {
        name.encode(&mut out);
        kind.encode(&mut out);
        index.encode(&mut out);
    }
    Ok(out)
}

/// Returns a core module that behaves like `wasm`, which must be valid.
pub fn export(wasm: &[u8]) -> Result<Cow<'_, [u8]>> {
    const EXPORT: u8 = SectionId::Export as u8;
    let mut changes = Changes::default();
    let mut sections = Vec::new();
    for payload in Parser::new(0).parse_all(wasm) {
        let payload = payload?;
        sections.extend(payload.as_section().map(|(id, range)| (id, &wasm[range])));
        changes.read(payload)?;
    }
    let added = changes.exports();
    if added.is_empty() {
        return Ok(wasm.into());
    }
    let place = sections.iter().position(|&(id, _)| id >= EXPORT).unwrap_or(sections.len());
    if sections.get(place).is_none_or(|&(id, _)| id != EXPORT) {
        sections.insert(place, (EXPORT, &[0]));
    }
    let exports = export_section(sections[place].1, &added)?;
    let mut module = Module::new();
    for (id, data) in sections {
        module.section(&RawSection { id, data: if id == EXPORT { &exports } else { data } });
    }
    Ok(module.finish().into())
}

#[derive(Default)]
pub struct State {
    globals: Vec<(Global, Val)>,
    memory: Option<Memory>,
}

impl State {
    pub fn capture(mut store: impl AsContextMut, instances: &[Instance]) -> Option<Self> {
        let mut state = Self::default();
        for instance in instances {
            if instance.get_export(&mut store, UNKNOWN).is_some() {
                return None;
            }
            state.memory = state.memory.or(instance.get_memory(&mut store, MEMORY));
            for position in 0.. {
                let Some(global) = instance.get_global(&mut store, &global_name(position)) else { break };
                if state.globals.len() == GLOBALS_MAX {
                    return None;
                }
                state.globals.push((global, global.get(&mut store)));
            }
        }
        Some(state)
    }

    pub fn restore(&self, mut store: impl AsContextMut<Data: Send>, memory_has_shrunk: bool) {
        for &(global, value) in &self.globals {
            global.set(&mut store, value).expect("the global is mutable, and had this value");
        }
        if let Some(memory) = self.memory.filter(|_| memory_has_shrunk) {
            // Growing by nothing has Wasmtime ask for the size again, which its bounds checks go by.
            let grown = pin!(memory.grow_async(&mut store, 0)).poll(&mut Context::from_waker(Waker::noop()));
            assert!(matches!(grown, Poll::Ready(Ok(_))));
        }
    }
}
