// The large parts of the page's JSON, which page/data.js describes.
#pragma once

#include "analysis/timeline.h"
#include "views/web/function_list.h"

namespace tracer::views::web {

/// Reads the first trace again, and writes its timeline.
void write_timeline(Output& out, const Subject& subject, const FunctionList& functions,
                    const analysis::TimelineLimits& limits, Notes& notes);

/// The members of the JSON of a stretch of the timeline, which has its own list of functions.
void write_stretch(Output& out, analysis::TraceView& view, const analysis::Timeline& timeline);

/// Writes the paths of calls of both traces as one tree: the `limit` that have the most time.
void write_graph(Output& out, const Subjects& subjects, const FunctionList& functions, size_t limit,
                 Notes& notes);

} // namespace tracer::views::web
