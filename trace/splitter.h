// Cuts a trace, as it is written, into parts that are each a whole trace. No event is decoded for that.
//
//     part 1:  names | chunk | chunk | open calls end as "still running" | end
//     part 2:  the names so far | those calls open again | chunk | chunk | ...
#pragma once

#include "trace/block_stream.h"
#include "trace/writer.h"

#include <map>

namespace tracer::trace {

/// Zero means no limit.
struct SplitLimits {
  uint64_t size = 0;
  uint64_t time = 0; ///< Looked at on each heartbeat, when all threads have been written up to the same time.
};

class Splitter {
public:
  /// `begin_part` is called when a part is whole. Further bytes for `sink` are the next one's.
  Splitter(SplitLimits limits, Sink sink, std::function<void()> begin_part);

  /// Takes the next bytes of the trace. Fails if they break the format.
  void write(std::string_view bytes);

private:
  struct Track {
    Thread thread;
    std::vector<OpenCall> open_calls; ///< Outermost first.
    uint64_t time = 0;                ///< Of its last event.
    uint64_t chunks = 0;              ///< In this part.
    bool is_listed = false;           ///< Likewise.
  };

  void take_records(std::string_view records);
  void take_record(uint64_t type, std::string_view fields);
  void take_waits(std::string_view summary, std::string_view records);
  void take_chunk(const format::ChunkSummary& summary, std::string_view body);
  void send_chunk(Track& track, format::ChunkSummary summary, std::string_view body);
  void reopen_calls(Track& track, uint64_t time);
  void send_open_calls(Track& track, std::optional<uint64_t> end);
  uint64_t end_part();
  void start_part();
  void cut();

  SplitLimits limits_;
  Sink sink_;
  std::function<void()> begin_part_;
  BlockStream blocks_;

  // What each part repeats.
  Session session_;
  std::optional<CallCost> call_cost_;
  std::vector<LeftOut> left_out_;
  std::string other_records_;
  std::map<ThreadId, Track> tracks_;

  std::optional<Writer> writer_; ///< For this part's records.
  uint64_t part_ = 0;
  uint64_t part_size_ = 0;
  bool part_has_calls_ = false;
  uint64_t heartbeat_ = 0;
  uint64_t next_cut_time_ = UINT64_MAX;
};

} // namespace tracer::trace
