// What `read=` can ask for, and the text of its events. That is uftrace's.
#pragma once

#include "abi/readings.h"

#include <array>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace tracer::trace {

/// Some quantities that are read together.
struct ReadSource {
  std::string_view name;
  abi::Quantity first;
  std::array<std::string_view, 3> fields; ///< The last may be empty.
  std::string_view unit = "";  // NOLINT(readability-redundant-string-init): fmt copies from its pointer.
  std::string_view ratio = {}; ///< What a difference adds.

  size_t size() const { return fields.back().empty() ? 2 : 3; }
  uint32_t quantities() const { return abi::quantities(first, first + static_cast<uint32_t>(size()) - 1); }
};

inline constexpr ReadSource read_sources[] = {
    {"proc/statm", abi::virtual_kb, {"vmsize", "vmrss", "shared"}, "KB"},
    {"page-fault", abi::major_faults, {"major", "minor"}},
    {"pmu-cycle", abi::cycles, {"cycles", "instructions"}, "", "IPC"},
    {"pmu-cache", abi::cache_references, {"refers", "misses"}, "", "hit"},
    {"pmu-branch", abi::branches, {"branch", "misses"}, "", "predict"}};

/// Fails with a list of the names.
const ReadSource& read_source_named(std::string_view name);

/// `values` has one for each field. Those that are missing are left out.
std::string reading_text(const ReadSource& source, std::span<const std::optional<int64_t>> values,
                         bool is_difference);

} // namespace tracer::trace
