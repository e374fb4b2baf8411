// The processes that signals ended, for the summary.
#pragma once

#include "trace/model.h"

#include <optional>

namespace tracer::recorder {

struct Death {
  struct Stack {
    uint32_t tid;
    std::vector<trace::FunctionId> innermost_calls; ///< Innermost first.
    std::vector<std::string> innermost_names;
    size_t depth;
  };

  trace::ProcessEnd end;
  std::vector<Stack> stacks; ///< The first few, as `sort_by_suspicion` has them.
  size_t thread_count = 0;   ///< Of those that had open calls.
};

struct Deaths {
  std::optional<Death> program;        ///< Of the program's own process, by any signal.
  std::vector<Death> crashed_children; ///< The first few.
  uint64_t crashed_child_count = 0;
};

} // namespace tracer::recorder
