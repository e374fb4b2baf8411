#pragma once

#include "utils/output.h"

#include <cstdint>
#include <optional>

namespace tracer::views {

enum class TableFormat : uint8_t { text, csv, json };

/// Streams rows as CSV with a line of keys, or as a JSON array of flat objects.
class RecordWriter {
public:
  RecordWriter(Output& out, TableFormat format, std::vector<std::string> keys);

  // One call for each key of each row, in order.
  void text(std::string_view value);
  /// `digits` is empty if there is no value.
  void number(std::string_view digits);
  void number(std::optional<uint64_t> value) { number(value ? std::to_string(*value) : ""); }

  void finish();

private:
  void put(std::string_view value);

  Output& out_;
  bool is_json_;
  std::vector<std::string> keys_;
  size_t values_ = 0;
};

} // namespace tracer::views
