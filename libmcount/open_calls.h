// Reads back from the thread's own ring which of the calls that the assembly has reported are still open.
// Those are the entries that lie above every later event.
#pragma once

#include "libmcount/edges.h"

#pragma GCC visibility push(hidden)

namespace tracer::runtime {

class OpenCalls {
public:
  static constexpr uint32_t capacity = 32;

  /// Of the events from `first` up to the cursor. Fails if they are overwritten, or count from several sps.
  bool find(const Writer& writer, uintptr_t first);

  /// The earlier calls up to there have ended. Zero without events.
  uintptr_t highest_sp() const { return highest_sp_; }
  /// Past the capacity, the inner ones are left out.
  uint32_t size() const { return count_ < capacity ? count_ : capacity; }
  const Edge& edge(uint32_t depth) const { return edge_chains().entries[at(depth).edge()]; }
  uintptr_t sp(uint32_t depth) const { return sp_base_ + at(depth).sp(); }

private:
  abi::Event at(uint32_t depth) const { return entries_[(count_ - 1 - depth) % capacity]; }
  bool take(abi::Event event);

  abi::Event entries_[capacity]; ///< Innermost first.
  uint32_t count_ = 0;
  uintptr_t sp_base_ = 0;
  uintptr_t highest_sp_ = 0;
};

} // namespace tracer::runtime

#pragma GCC visibility pop
