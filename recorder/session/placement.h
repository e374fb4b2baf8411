// Chooses where and how the program runs.
#pragma once

#include "recorder/session/recording.h"
#include "recorder/system/host.h"
#include "recorder/system/target.h"

namespace tracer::recorder {

struct Placement {
  std::unique_ptr<Host> host;
  std::unique_ptr<Target> target;
};

using PlacementMaker = std::function<Placement()>;

/// With --keep-pid this returns in a new process, so it comes before all else.
PlacementMaker choose_placement(const Program& program, const RecordOptions& options, const TraceFile& file);

} // namespace tracer::recorder
