// The time of waits and gaps that a filter has left out. It stays in the trace, as an attachment of the
// innermost call that is shown, so that it doesn't become that call's self time.
#pragma once

#include "trace/format.h"

#include <algorithm>
#include <charconv>

namespace tracer::trace {

template <typename Sink>
void attach_hidden_time(Sink& sink, uint64_t time, uint64_t nanoseconds) {
  if (nanoseconds > 0) sink.attach(format::hidden_time, time, std::to_string(nanoseconds));
}

/// Zero if the attachment is no number.
inline uint64_t hidden_nanoseconds(std::string_view attachment) {
  uint64_t nanoseconds = 0;
  std::from_chars(attachment.data(), attachment.data() + attachment.size(), nanoseconds);
  return std::min(nanoseconds, format::max_time);
}

} // namespace tracer::trace
