// Chooses where and how the program runs.
#pragma once

#include "recorder/session/recording.h"
#include "recorder/system/system.h"

namespace tracer::recorder {

using SystemMaker = std::function<std::unique_ptr<System>()>;

/// With --keep-pid this returns in a new process, so it comes before all else.
SystemMaker choose_system(const Program& program, const RecordOptions& options, const TraceFile& file);

} // namespace tracer::recorder
