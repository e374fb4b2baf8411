// Runs uftrace's Python scripts, in the user's python3. docs/man/tracer-script.md says what they get.
#pragma once

#include "analysis/trace_view.h"

namespace tracer::views {

struct Script {
  std::string path;
  bool is_for_recording = false;       ///< As `record -S`: it is told so, and gets no events.
  std::vector<std::string> words = {}; ///< Its `cmds`.
};

/// Fails if it is no Python script that can be read, or if there is no python3.
void check_script(const std::string& path);

/// Fails if the script does.
void run_script(analysis::TraceView& view, const Script& script);

} // namespace tracer::views
