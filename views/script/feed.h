#pragma once

#include "utils/output.h"
#include "views/script/script.h"

namespace tracer::views {

struct ScriptWants {
  bool entries;
  bool exits;
  bool events;
  std::vector<bool> functions; ///< By id. It doesn't apply to events.
};

/// Writes the script's callbacks in order of time, as driver.py reads them.
void feed_script(analysis::TraceView& view, const Script& script, const ScriptWants& wants, Output& out);

} // namespace tracer::views
