#pragma once

#include "cmds/capture/catalog.h"
#include "cmds/capture/patch_policy.h"
#include "cmds/capture/system.h"

namespace tracer::capture {

/// What the processes and threads of a recording have in common.
struct Context {
  System& system;
  SharedMemory& memory;
  Clock& clock;
  trace::Writer& writer;
  Omissions& omissions;
  Catalog& catalog;
  select::Selection& selection;
  PatchPolicy& patches;
  binary::Machine machine;
  bool is_emulated;
  uint64_t undefined_calls = 0; ///< Calls whose edge was never described.
  uint64_t events_written = 0;  ///< The writer counts these as calls.
};

} // namespace tracer::capture
