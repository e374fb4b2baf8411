// The text of `tracer replay`.
#pragma once

#include "views/text/tree_printer.h"

namespace tracer::views {

struct ReplayStyle {
  TreeStyle tree;
  bool flat = false; ///< One line for each event, and no tree.
  bool fold = false;
};

void print_replay(analysis::TraceView& view, const ReplayStyle& style, Output& out, bool color);

/// Prints each of `calls` under a title, with its callers and everything beneath it.
void print_excerpts(analysis::TraceView& view, const std::vector<analysis::Call>& calls,
                    const ReplayStyle& style, Output& out, bool color);

} // namespace tracer::views
