// Puts the filters into the terms of abi/filter.h.
#pragma once

#include "abi/filter.h"
#include "trace/select/selection.h"

namespace tracer::recorder {

/// Whether the runtime may drop calls.
bool drops_calls(const select::Selection& selection);

/// Without the times, which depend on the clock.
abi::Filter filter_for_runtime(const select::Selection& selection);
abi::SiteActions actions_for_runtime(const select::Actions& actions, const select::Selection& selection);

} // namespace tracer::recorder
