// Puts the filters into the terms of abi/filter.h.
#pragma once

#include "abi/filter.h"
#include "trace/select/selection.h"

namespace tracer::recorder {

/// Then tracing goes on and off in the recorder's filter, and the runtime still reports those functions.
bool has_switching_trigger(const select::FilterOptions& filters);

/// Whether the runtime may drop calls.
bool drops_calls(const select::Selection& selection);

/// Without the times, which depend on the clock.
abi::Filter filter_for_runtime(const select::Selection& selection);
abi::SiteActions actions_for_runtime(const select::Actions& actions, const select::Selection& selection);

} // namespace tracer::recorder
