#pragma once

#include "analysis/call_graph.h"
#include "utils/output.h"

#include <cstdint>
#include <optional>

namespace tracer::views {

/// `id` is an address in a call graph, and a tid in a task graph.
enum class GraphField : uint8_t {
  total,
  self,
  id,
  total_avg,
  total_min,
  total_max,
  self_avg,
  self_min,
  self_max,
  busy,
  polls
};

/// The columns to the left of a graph's colon.
class GraphColumns {
public:
  enum class Id : uint8_t { address, tid };

  /// Those that are left out are blank.
  struct Values {
    std::optional<uint64_t> total = {};
    std::optional<uint64_t> self = {};
    std::optional<uint64_t> id = {};
    analysis::NodeSamples samples = {};
  };

  GraphColumns(std::vector<GraphField> fields, Id id, Output& out, bool color)
      : fields_(std::move(fields)), id_(id), out_(out), color_(color) {}

  void write_heading(std::string_view last_column);
  void write(const Values& values);

private:
  void write_time(std::optional<uint64_t> time);
  void write_id(std::optional<uint64_t> id);
  std::string_view id_heading() const { return id_ == Id::address ? "   ADDRESS  " : "   TID  "; }

  std::vector<GraphField> fields_;
  Id id_;
  Output& out_;
  bool color_;
};

} // namespace tracer::views
