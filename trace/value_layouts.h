// The types and layouts by which a trace's arguments and results are read. docs/trace-format.md gives the
// bytes of their descriptions, and value_layout_writer.cpp writes them.
#pragma once

#include "binary/values/layout.h"
#include "trace/model.h"
#include "utils/byte_reader.h"

#include <deque>
#include <unordered_map>

namespace tracer::trace {

/// Whatever the records say, what this holds is safe to print, and in bounded time. A type that makes no
/// sense or passes a limit reads as unknown. A description that is cut short throws an `Error`.
class ValueLayouts {
public:
  void add(ValueType record);
  void add(const ValueLayout& record);

  /// Null if its record is lost.
  const values::Layout* find(uint64_t id) const;
  /// Whether any is that of a future's poll.
  bool has_polls() const { return has_polls_; }

private:
  struct TypeEntry {
    values::Type type;
    uint64_t weight = 1; ///< About the most steps that printing it takes.
    uint32_t depth = 0;
  };

  const TypeEntry& read_type_id(ByteReader& in) const;
  const values::Type* read_part(ByteReader& in, TypeEntry& whole) const;
  values::Member read_member(ByteReader& in, TypeEntry& whole) const;

  std::deque<std::string> descriptions_; ///< The types' names point into these.
  std::unordered_map<uint64_t, TypeEntry> types_;
  std::unordered_map<uint64_t, values::Layout> layouts_;
  bool has_polls_ = false;
};

} // namespace tracer::trace
