#include "trace/omissions.h"

#include <algorithm>

namespace tracer::trace {

void Omissions::add(const LeftOut& omission) {
  writer_.write(omission);
  const auto total = std::ranges::find_if(totals_, [&](const LeftOut& earlier) {
    return earlier.kind == omission.kind && earlier.cause == omission.cause;
  });
  if (total == totals_.end())
    totals_.push_back(omission);
  else
    total->count += omission.count;
}

} // namespace tracer::trace
