// Gathers records of waits into blocks, which stay here until they are written or pushed out.
#pragma once

#include "trace/waits.h"
#include "trace/writer.h"

#include <deque>

namespace tracer::recorder {

class WaitLog {
public:
  void add(const trace::Wait& wait);
  void add(const trace::LockHolds& holds) { trace::put_record(block_with_room().records, holds); }

  /// Drops the blocks that don't fit into `room` bytes.
  void write_full_blocks(trace::Writer& writer, uint64_t room) { write_all_but(1, writer, room); }
  void write_all(trace::Writer& writer, uint64_t room) { write_all_but(0, writer, room); }
  /// Drops the oldest blocks beyond about this many bytes.
  void keep_latest(uint64_t bytes);

  /// Whether it has written a wait on a lock that never ended.
  bool has_blocked_threads() const { return has_blocked_threads_; }

private:
  struct Block {
    trace::format::WaitsSummary summary;
    std::string records;
  };

  Block& block_with_room();
  void write_all_but(size_t count, trace::Writer& writer, uint64_t room);

  std::deque<Block> blocks_;
  bool has_blocked_threads_ = false;
};

} // namespace tracer::recorder
