// What DWARF's classes and structs mean beyond their members.
#pragma once

#include "binary/values/dwarf_entry.h"
#include "binary/values/type.h"

namespace tracer::values {

/// Whether copying or destroying it runs code of its own, whatever its members and bases do.
bool has_nontrivial_copy(const DwarfEntry& record);

/// Whether the parameter is the `this` of a constructor, and so points to nothing yet.
bool is_being_constructed(const DwarfEntry& parameter, const DwarfEntry& function);

/// libstdc++'s std::string, which clang declares without describing it.
bool is_cxx_string(const DwarfEntry& record);

/// For std::string_view, and for Rust's `&str` and `String`.
std::optional<CountedString> counted_string_in(std::string_view name, const Type& record);

/// For a Rust type: whether it is or holds a tuple, a wide pointer, an enum with a tag of its own beside its
/// data, or a struct whose fields were reordered.
bool is_rust_only(std::string_view name, const Type& record);

} // namespace tracer::values
