// Writes messages into the channel, and numbers the edges among them.
#pragma once

#include "libmcount/system.h"

#pragma GCC visibility push(hidden)

namespace tracer::runtime {

/// The place for the next message. Without the lock it takes no system call, and a signal handler may leave
/// it unfinished for good.
class Draft {
public:
  /// Fails rather than wait for the recorder or for another writer.
  Draft();
  /// Fails if `wait_for_recorder` does, and then pauses tracing.
  explicit Draft(const ProcessLock&);
  Draft(const Draft&) = delete;

  explicit operator bool() const { return place_ != nullptr; }
  /// If it is about an edge.
  uint32_t edge_number() const { return edges_before_ + 1; }

  /// Without the lock, it fails if another writer has passed it over.
  bool send(const abi::Message& message);
  void give_up();

private:
  enum class Attempt : uint8_t { claimed, again, busy, full };
  Attempt try_claim(bool passes_over);

  abi::Channel& channel_ = *tracer_process.channel;
  abi::Message* place_ = nullptr;
  uint32_t index_ = 0;
  uint32_t edges_before_ = 0;
};

/// Counts the unused first one.
uint32_t edge_count();
/// Before the first message.
void skip_edges_below(uint32_t number);

} // namespace tracer::runtime

#pragma GCC visibility pop
