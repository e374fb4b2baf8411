#pragma once

#include "trace/source.h"

namespace tracer::analysis {

/// Moves each event of `input` back by what tracing has cost its thread so far. No duration goes below zero.
/// `input` must leave out no call.
std::unique_ptr<trace::EventReader> compensate_events(std::unique_ptr<trace::EventReader> input,
                                                      const trace::Catalog& catalog);

} // namespace tracer::analysis
