// What a trace keeps of the filters that it was recorded with.
#pragma once

#include "trace/select/rules.h"

namespace tracer::select {

/// Names of `trace::Property`s: `describe_filters` or "none", and each warning of a pattern that matched
/// nothing.
inline constexpr const char* filters_property = "filters";
inline constexpr const char* unmatched_property = "unmatched";

/// The options that leave calls out, as in `-D 3 -F parse`, in an order of its own. Empty if none does.
std::string describe_filters(const FilterOptions& filters);

} // namespace tracer::select
