// --ring: keeps every thread's ring, and writes them all at a snapshot.
#pragma once

#include "recorder/control/flight_ring.h"

#include <list>

namespace tracer::recorder {

class FlightRecorder {
public:
  static constexpr uint64_t smallest_ring = 1 << 10;
  static constexpr uint64_t largest_ring = uint64_t{1} << 30;

  FlightRecorder(trace::Writer& writer, FunctionTable& functions, trace::Omissions& omissions,
                 uint64_t ring_size, uint32_t max_snapshots)
      : writer_(writer), functions_(functions), omissions_(omissions), ring_size_(ring_size),
        max_snapshots_(max_snapshots) {}

  FlightRing& add_thread(trace::ThreadId thread);
  /// Its events wait for the next snapshot, until those of later threads push them out.
  void end_thread(FlightRing& ring);
  /// From now on none is pushed out: the program may have crashed, and all its threads matter.
  void keep_ended_threads() { keeps_ended_threads_ = true; }

  /// Calls that the runtime has thinned out.
  void count_overwritten(uint64_t calls) { overwritten_ += calls; }

  uint64_t ring_size() const { return ring_size_; }
  uint32_t snapshots() const { return snapshots_; }

  /// Returns false if there have been too many.
  bool snapshot();
  /// Takes the last snapshot, which doesn't count against the limit. Every thread must have ended.
  /// Returns `CallWriter::pseudo_calls` for them all.
  uint64_t finish();

private:
  void write_rings();
  void drop_oldest_ended_ring();

  trace::Writer& writer_;
  FunctionTable& functions_;
  trace::Omissions& omissions_;
  uint64_t ring_size_;
  uint32_t max_snapshots_;
  uint32_t snapshots_ = 0;
  uint64_t refused_snapshots_ = 0;
  uint64_t overwritten_ = 0;
  uint64_t pseudo_calls_ = 0;
  bool keeps_ended_threads_ = false;
  std::list<FlightRing> running_;
  std::list<FlightRing> ended_; ///< Oldest first.
  uint64_t ended_bytes_ = 0;
};

} // namespace tracer::recorder
