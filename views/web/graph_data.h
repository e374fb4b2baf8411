#pragma once

#include "views/web/function_list.h"

namespace tracer::views::web {

/// Writes the paths of calls of both traces as one tree: the `limit` that have the most time.
void write_graph(Output& out, const Subjects& subjects, const FunctionList& functions, size_t limit,
                 Notes& notes);

} // namespace tracer::views::web
