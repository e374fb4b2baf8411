// Files that are made from a trace.
#pragma once

#include "utils/file.h"

namespace tracer::cmds {

/// It is wrong usage to give a trace's own name after -o.
void refuse_to_overwrite(const std::string& trace_path, const std::string& output_path);

/// A trace that others can't read may hold secrets, so they can't read this file either.
Fd create_export(const std::string& trace_path, const std::string& output_path);

} // namespace tracer::cmds
