// --async: a trace in which each future is one call, from its first poll to its end, and whose threads are
// tracks of tasks. Every view then shows futures as it shows calls.
#pragma once

#include "analysis/trace_view.h"

namespace tracer::analysis {

/// Reads all of `recorded`, and writes the new calls to a temporary file, so that memory follows the futures
/// that are alive at once. Fails if it has no futures.
std::unique_ptr<trace::Source> follow_futures(std::unique_ptr<trace::Source> recorded,
                                              const ViewOptions& options);

} // namespace tracer::analysis
