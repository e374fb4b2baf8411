// Notices that a trace's figures are incomplete or distorted.
#pragma once

#include "analysis/statistics.h"

namespace tracer::analysis {

/// `f from 1.250 ms`, for each culled function.
std::vector<std::string> list_culled(const trace::Catalog& catalog, const Functions& functions);

/// Names the first few. Empty if no function was culled.
std::string culling_notice(const trace::Catalog& catalog, const Functions& functions);

/// Whether calls are missing from the counts because of it.
bool makes_counts_partial(const trace::LeftOut& omission);

/// Says that counts are partial, and why. Empty if the recording left no call out.
std::string partial_counts_notice(const trace::Catalog& catalog);

/// Points to --async. Empty if that is in use, or the trace has no futures.
std::string futures_notice(const trace::Catalog& catalog);

/// Names the first few rows whose time is mostly the cost of tracing. Empty if there are none.
std::string overhead_notice(const std::vector<Row>& rows);

} // namespace tracer::analysis
