#pragma once

#include "trace/select/selection.h"
#include "trace/source.h"

namespace tracer::analysis {

/// The events of `input` that pass a `select::Stage`.
std::unique_ptr<trace::EventReader> filter_events(std::unique_ptr<trace::EventReader> input,
                                                  const select::Selection& selection);

} // namespace tracer::analysis
