#pragma once

#include "recorder/modules/catalog.h"
#include "recorder/modules/patch_policy.h"
#include "recorder/system/host.h"
#include "recorder/system/target.h"

namespace tracer::recorder {

class Steering;
class Values;

/// What the processes and threads of a recording have in common.
struct Context {
  Host& host;
  Target& target;
  SharedMemory& memory;
  Clock& clock;
  trace::Writer& writer;
  Omissions& omissions;
  Catalog& catalog;
  select::Selection& selection;
  PatchPolicy& patches;
  binary::Machine machine;
  bool is_emulated;
  Values& values;
  Steering* steering = nullptr;
  uint64_t start_time = 0;
  uint64_t horizon = 0;         ///< Every message from before this time has been served.
  uint64_t program_end = 0;     ///< Zero while its own process runs.
  bool misses_calls = false;    ///< Some functions that have hooks may be running unseen.
  uint64_t undefined_calls = 0; ///< Calls whose edge was never described.
  uint64_t events_written = 0;  ///< The writer counts these as calls.
};

} // namespace tracer::recorder
