//! Keeps the names of a module's functions, for the traces of traps.
//!
//! Wasmtime copies the name of each frame of a trace, from memory that must not run out. So names are cut short here.

use wasm_encoder::{NameMap, NameSection, Section};
use wasmparser::{CustomSectionReader, KnownCustom, Name};

const NAME_MAX_BYTES: usize = 200;

/// Appends what is kept of a custom section. Nothing validates these, so a damaged one counts up to the damage.
pub fn keep(section: &CustomSectionReader, out: &mut Vec<u8>) {
    let KnownCustom::Name(subsections) = section.as_known() else { return };
    let mut functions = NameMap::new();
    for subsection in subsections.map_while(Result::ok) {
        if let Name::Function(namings) = subsection {
            for naming in namings.into_iter().map_while(Result::ok) {
                functions.append(naming.index, &naming.name[..naming.name.floor_char_boundary(NAME_MAX_BYTES)]);
            }
        }
    }
    let mut names = NameSection::new();
    names.functions(&functions);
    names.append_to(out);
}
