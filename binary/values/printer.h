// Turns values into text. docs/values.md shows each kind.
#pragma once

#include "binary/values/snapshot.h"

#include <functional>

namespace tracer::values {

constexpr std::string_view unavailable = "?";

/// The name of the function or variable at an address, or nothing.
using AddressNamer = std::function<std::string_view(uint64_t address)>;

/// Appends the layout's values, of which `snapshot` has the bytes. It stops at 64 KB.
void print(std::string& out, const Layout& layout, const Snapshot& snapshot, const AddressNamer& name_at);

} // namespace tracer::values
