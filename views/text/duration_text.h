#pragma once

#include "utils/output.h"
#include "utils/terminal.h"
#include "utils/units.h"

namespace tracer::views {

/// Writes ` 13.240 us`. With `color`, the unit is green for milliseconds and yellow for more.
inline void write_duration(Output& out, uint64_t nanoseconds, bool color) {
  char* const end = write_duration_column(out.reserve(duration_column_width), nanoseconds);
  if (!color || nanoseconds < 1'000'000) return out.commit(end);
  const std::string unit(end - 2, end);
  out.commit(end - 2);
  out.print("{}{}{}", unit == "ms" ? ansi::green : ansi::yellow, unit, ansi::reset);
}

} // namespace tracer::views
