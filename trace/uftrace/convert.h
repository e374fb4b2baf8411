// Reads uftrace's traces by converting them to ours, which is much smaller, and which readers
// can seek in. The layouts in this folder are those of the files that uftrace 0.13 writes.
#pragma once

#include "trace/input.h"
#include "trace/source.h"

#include <vector>

namespace tracer::trace::uftrace {

struct Conversion {
  std::unique_ptr<Input> trace; ///< A temporary file.
  std::string format;           ///< This and the size are those of the original.
  uint64_t size = 0;
  std::vector<std::string> problems; ///< Sentences that say what was skipped.
  SavedFilters saved_filters;
};

/// `path` is a uftrace.data folder. Fails with the cause and the cure.
Conversion convert(const std::string& path);

} // namespace tracer::trace::uftrace
