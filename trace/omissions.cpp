#include "trace/omissions.h"

#include <algorithm>

namespace tracer::trace {

void add_to_totals(std::vector<LeftOut>& totals, const LeftOut& omission) {
  const auto total = std::ranges::find_if(totals, [&](const LeftOut& earlier) {
    return earlier.kind == omission.kind && earlier.cause == omission.cause;
  });
  if (total == totals.end())
    totals.push_back(omission);
  else
    total->count += omission.count;
}

void Omissions::add(const LeftOut& omission) {
  writer_.write(omission);
  add_to_totals(totals_, omission);
}

} // namespace tracer::trace
