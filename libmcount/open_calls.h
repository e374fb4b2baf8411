// Reads back from the thread's own ring which of the calls that the assembly has reported are still open.
// Those are the entries that lie above every later event.
#pragma once

#include "libmcount/edges.h"

#pragma GCC visibility push(hidden)

namespace tracer::runtime {

class OpenCalls {
public:
  /// Of the events from `first` up to the cursor. Fails if they are overwritten, count from several sps, or
  /// leave too many calls open.
  bool find(const Writer& writer, uintptr_t first);

  /// The earlier calls up to there have ended. Zero without events.
  uintptr_t highest_sp() const { return highest_sp_; }
  uint32_t size() const { return count_; }
  const Edge& edge(uint32_t depth) const { return edge_chains().entries[at(depth).edge()]; }
  uintptr_t sp(uint32_t depth) const { return sp_base_ + at(depth).sp(); }

private:
  static constexpr uint32_t capacity = 32;

  abi::Event at(uint32_t depth) const { return entries_[count_ - 1 - depth]; }
  bool take(abi::Event event);

  abi::Event entries_[capacity]; ///< Innermost first.
  uint32_t count_ = 0;
  uintptr_t sp_base_ = 0;
  uintptr_t highest_sp_ = 0;
};

} // namespace tracer::runtime

#pragma GCC visibility pop
