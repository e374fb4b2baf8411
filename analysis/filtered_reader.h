#pragma once

#include "trace/select/judge.h"
#include "trace/source.h"

namespace tracer::analysis {

/// The events of `input` that pass a `select::Stage`, with calls of `off_gap` where triggers have tracing
/// off.
std::unique_ptr<trace::EventReader> filter_events(std::unique_ptr<trace::EventReader> input,
                                                  const select::Selection& selection,
                                                  const trace::Catalog& catalog, trace::FunctionId off_gap);

select::LayoutFinder layouts_of(const trace::Catalog& catalog);

} // namespace tracer::analysis
