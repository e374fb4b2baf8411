#pragma once

#include "trace/chunk_encoder.h"
#include "trace/uftrace/events.h"
#include "trace/uftrace/functions.h"
#include "trace/uftrace/records.h"
#include "trace/uftrace/scheduling.h"
#include "trace/uftrace/side_records.h"
#include "utils/progress.h"

namespace tracer::trace::uftrace {

struct Frame {
  const CalledFunction* function;
  uint32_t depth; ///< As uftrace counts it, which may skip some.
};

struct Skipped {
  uint64_t lost_records = 0;
  uint64_t events = 0;
  uint64_t values = 0;
  uint64_t stray_exits = 0;
  std::map<std::string, uint64_t> damaged_bytes; ///< By file.
};

/// What the conversions of a folder's threads share.
struct Workspace {
  Workspace(const Folder& source, Writer& target) : folder(source), writer(target) {}

  const Folder& folder;
  Writer& writer;
  Tasks tasks{folder};
  FunctionTable functions{folder, writer};
  EventDecoder events{folder};
  std::map<uint32_t, Schedule> schedules = read_schedules(folder);
  SideRecords side = read_side_records(folder, tasks.all().front().tid);
  /// The open calls at each call of fork, by pid and time, for the children to inherit.
  std::map<std::pair<uint32_t, uint64_t>, std::vector<Frame>> fork_stacks;
  Skipped skipped;
  Progress progress{"Reading uftrace's files", folder.size()};
};

/// Writes the task's calls, strictly nested. Its parent must have been converted.
void convert_thread(Workspace& workspace, const Task& task);

} // namespace tracer::trace::uftrace
