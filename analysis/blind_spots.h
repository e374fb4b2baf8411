// Why a comparison that shows no regression may still hide one.
#pragma once

#include "analysis/statistics.h"

namespace tracer::analysis {

/// One side of a comparison.
struct Measured {
  const TraceView& view; ///< It has been read through.
  const std::vector<Row>& rows;
};

/// One sentence for each reason. Empty if both traces hold the whole of runs that ended alike.
std::vector<std::string> find_blind_spots(const Measured& base, const Measured& other);

} // namespace tracer::analysis
