// Reads a trace's blocks of waits, one at a time.
#pragma once

#include "trace/input.h"
#include "trace/source.h"
#include "trace/waits.h"

#include <unordered_map>

namespace tracer::trace {

/// Returns the records in a block's body.
std::string unpack_waits(std::string_view body);
/// Fails if its times are out of order.
Wait get_wait(std::string_view fields);

class WaitBlocks {
public:
  struct Place {
    format::WaitsSummary summary;
    uint64_t body_offset;
    uint32_t body_size;
  };
  struct Contents {
    std::vector<Wait> waits;
    std::vector<LockHolds> holds;
  };

  explicit WaitBlocks(const Input& input) : input_(input) {}

  /// Its checksums have been verified.
  void add(const Place& place) { places_.push_back(place); }
  /// The catalog numbers the threads anew. This has its id for each one in the file.
  void set_thread_ids(std::unordered_map<ThreadId, ThreadId> ids) { thread_ids_ = std::move(ids); }

  /// Roughly in order of their waits' ends.
  const std::vector<Place>& places() const { return places_; }
  /// Leaves out the waits whose thread or function the catalog lacks. Fails if the block makes no sense.
  Contents read(const Place& place, const Catalog& catalog) const;

private:
  const Input& input_;
  std::vector<Place> places_;
  std::unordered_map<ThreadId, ThreadId> thread_ids_;
};

} // namespace tracer::trace
