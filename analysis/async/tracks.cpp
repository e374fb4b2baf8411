#include "analysis/async/tracks.h"

#include "utils/error.h"
#include "utils/units.h"

namespace tracer::analysis {

trace::ThreadId Tracks::begin_run() {
  idle_.clear();
  return static_cast<trace::ThreadId>(tracks_.size());
}

Track& Tracks::acquire(uint32_t pid, const std::string& name, uint64_t time) {
  std::set<uint32_t>& idle = idle_[pid][name];
  for (const uint32_t number : idle) {
    Track& track = tracks_[number - 1];
    if (track.calls.last_time() > time) continue;
    idle.erase(number);
    return track;
  }
  if (tracks_.size() == trace::format::max_ids)
    fail("--async: over {} tasks are alive at once; record fewer", format_count(tracks_.size()));
  const auto number = static_cast<uint32_t>(tracks_.size() + 1);
  tracks_.push_back({{writer_, writer_.add_thread(number, pid, 0, name)}, number, &idle});
  return tracks_.back();
}

void Tracks::count_event() {
  constexpr uint64_t for_all = 1 << 20;
  constexpr uint64_t for_each = 256;
  if (++events_held_ > for_all + for_each * tracks_.size()) flush();
}

void Tracks::flush() {
  for (Track& track : tracks_) track.calls.flush();
  events_held_ = 0;
}

} // namespace tracer::analysis
