// The ids that a trace has given out. The runs of `record --repeat` share them, so that a function has one id
// in all of them.
#pragma once

#include "trace/model.h"

#include <unordered_map>

namespace tracer::trace {

struct Numbering {
  /// By description.
  using Ids = std::unordered_map<std::string, uint32_t>;

  struct Table {
    uint32_t count = 0;
    Ids of_earlier_runs; ///< Those that this run has yet to use.
    Ids of_this_run;
  };

  uint32_t runs = 0;
  Table modules;
  Table functions;
  ThreadId threads = 0;
  Ids value_types;
  Ids value_layouts;
  Ids call_sites;
};

} // namespace tracer::trace
