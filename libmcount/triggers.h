// The runtime's part in triggers. The recorder carries them out when it comes to their events, so all that is
// needed here is that those and their neighbours get there.
#pragma once

#include "libmcount/state.h"

#pragma GCC visibility push(hidden)

namespace tracer::runtime {

/// Under --ring: every thread keeps what it has, and the recorder is called to take it.
void keep_for_snapshot();

/// Lasts while an event with these `abi::SiteActions` flags is appended.
class Trigger {
public:
  explicit Trigger(uint32_t flags) : flags_(flags & fired_at_entry) {
    if (flags_) begin();
  }
  ~Trigger() {
    if (flags_) end();
  }
  Trigger(const Trigger&) = delete;

private:
  using Actions = abi::SiteActions;
  static constexpr uint32_t fired_at_entry = Actions::trace_on | Actions::trace_off | Actions::finish;

  void begin();
  void end() const;

  uint32_t flags_;
  uint32_t gate_before_ = 0;
};

} // namespace tracer::runtime

#pragma GCC visibility pop
