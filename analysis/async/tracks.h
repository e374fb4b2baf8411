// The threads of the trace that --async makes. A track holds one task at a time, and then the next of the
// same function. So there are only as many as were alive at once.
#pragma once

#include "trace/chunk_encoder.h"

#include <deque>
#include <map>
#include <set>

namespace tracer::analysis {

struct Track {
  trace::ChunkEncoder calls;
  uint32_t number;          ///< Its tid.
  std::set<uint32_t>* idle; ///< Of its kind.

  size_t depth() const { return calls.open_calls().size(); }
};

class Tracks {
public:
  explicit Tracks(trace::Writer& writer) : writer_(writer) {}

  /// No track so far is used again, and all must be empty. Returns the id of the next.
  trace::ThreadId begin_run();
  /// One that has been empty since `time`. `name` is that of the task's function.
  Track& acquire(uint32_t pid, const std::string& name, uint64_t time);
  /// Its calls must have ended.
  static void release(Track& track) { track.idle->insert(track.number); }

  /// Call it about once for each event. It keeps what the tracks hold back in proportion to their number.
  void count_event();
  void flush();

private:
  trace::Writer& writer_;
  std::deque<Track> tracks_;
  std::map<uint32_t, std::map<std::string, std::set<uint32_t>>> idle_; ///< By pid and name.
  uint64_t events_held_ = 0;
};

} // namespace tracer::analysis
