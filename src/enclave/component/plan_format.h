// The plan: a component with its nesting, aliases and index spaces resolved away, as flat tables. flatten.c writes it
// and plan.c reads it. Numbers are u32 unless marked, names are prefixed slices, and entries refer to others by index.
//
//   header          module count, side count, member count, link count, then the length of each table below
//   resources       side (PLAN_NONE if imported), interface, name, destructor item
//   types           kind, resource, count, then for each member: name, type. A list's one member is its element.
//   functions       parameters type, result type, core item (PLAN_NONE if imported), then options or interface and name
//   items           kind, then core instance and name (an export), function and options (a lowered function),
//                   or resource and side (the others)
//   core instances  module, side, u64 memory bytes, u64 table elements, u64 record bytes, count, an item for each
//   import exports         interface, name, function
//
//   options         side, encoding, memory item, realloc item, post-return item
//
// A side is an instance of the component or of one inside it. Each has its own handles and memories.
#pragma once

#include "base/defs.h"

#define PLAN_NONE UINT32_MAX

enum plan_table {
    PLAN_RESOURCES,
    PLAN_TYPES,
    PLAN_FUNCTIONS,
    PLAN_ITEMS,
    PLAN_CORE_INSTANCES,
    PLAN_EXPORTS,
    PLAN_TABLE_COUNT,
};

// An item is something that a core module can import.
enum item_kind {
    ITEM_EXPORT,
    ITEM_LOWERED,
    ITEM_RESOURCE_NEW,
    ITEM_RESOURCE_DROP,
    ITEM_RESOURCE_REP,
    ITEM_KIND_COUNT,
};

enum string_encoding {
    ENCODING_UTF8,
    ENCODING_UTF16,
    ENCODING_LATIN1_OR_UTF16,
    ENCODING_COUNT,
};

// Where one side of a call keeps its values.
struct canon_options {
    uint32_t side;
    uint32_t encoding;
    uint32_t memory;
    uint32_t realloc;
    uint32_t post_return;
};
