#include "recorder/control/flight_recorder.h"

#include "utils/error.h"

#include <utility>

namespace tracer::recorder {

FlightRing& FlightRecorder::add_thread(trace::ThreadId thread) {
  return running_.emplace_back(writer_, functions_, thread, ring_size_);
}

void FlightRecorder::end_thread(FlightRing& ring) {
  constexpr size_t most_ended_threads = 1024;
  constexpr uint64_t rings_for_ended_threads = 16;
  const auto place = std::ranges::find_if(running_, [&](const FlightRing& other) { return &other == &ring; });
  ended_.splice(ended_.end(), running_, place);
  ended_bytes_ += ring.bytes_held();
  if (keeps_ended_threads_) return;
  while (ended_.size() > most_ended_threads || ended_bytes_ > rings_for_ended_threads * ring_size_)
    drop_oldest_ended_ring();
}

void FlightRecorder::drop_oldest_ended_ring() {
  FlightRing& ring = ended_.front();
  ring.abandon();
  overwritten_ += ring.take_overwritten_count();
  pseudo_calls_ += ring.pseudo_calls();
  ended_bytes_ -= ring.bytes_held();
  ended_.pop_front();
}

void FlightRecorder::write_rings() {
  // The program has ended, or soon has to wait for this, so its CPU is free.
  writer_.compress_in_background([this] {
    for (std::list<FlightRing>* rings : {&ended_, &running_})
      for (FlightRing& ring : *rings) {
        ring.write_snapshot();
        overwritten_ += ring.take_overwritten_count();
      }
  });
  for (const FlightRing& ring : ended_) pseudo_calls_ += ring.pseudo_calls();
  ended_.clear();
  ended_bytes_ = 0;
  if (overwritten_)
    omissions_.add({"calls", std::exchange(overwritten_, 0), "", "they were overwritten before a snapshot",
                    "a larger --ring keeps more"});
  writer_.flush();
}

bool FlightRecorder::snapshot() {
  if (snapshots_ == max_snapshots_) {
    refused_snapshots_++;
    return false;
  }
  snapshots_++;
  write_rings();
  return true;
}

uint64_t FlightRecorder::finish() {
  write_rings();
  writer_.write(trace::Property{"snapshots", std::to_string(snapshots_ + 1)});
  if (refused_snapshots_)
    omissions_.add({"snapshots", refused_snapshots_, "", fmt::format("the limit is {}", max_snapshots_),
                    "raise it with --max-snapshots"});
  return pseudo_calls_;
}

} // namespace tracer::recorder
