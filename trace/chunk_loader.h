#pragma once

#include "trace/chunk_decoder.h"
#include "trace/file_index.h"
#include "utils/thread_pool.h"

#include <optional>
#include <unordered_map>

namespace tracer::trace {

/// Reads, verifies and unpacks chunks on the other cores, ahead of the thread that wants their events.
class ChunkLoader {
public:
  /// Dropping a request cancels it.
  using Request = ThreadPool::Task<std::unique_ptr<ChunkDecoder>>;

  ChunkLoader(const Input& input, FunctionId unknown_function);

  /// How many chunks a reader should have requested, so that the cores are busy and memory is bounded.
  size_t window(size_t open_readers) const;
  Request request(const ChunkPlace& place, bool in_background);
  /// A damaged chunk throws an `Error`, here and in the next.
  std::unique_ptr<ChunkDecoder> take(Request& request) { return pool_.finish(request); }
  /// Valid until the next call.
  const Outline& outline(const ChunkPlace& place);
  /// That of consecutive chunks as if they were one. Null if one is damaged or missing, or it can't be kept.
  const Outline* joint_outline(std::span<const ChunkPlace> run);
  /// For one who reads the file many times.
  void keep_outlines(size_t most_bytes) { outline_room_ = most_bytes; }

private:
  std::unique_ptr<ChunkDecoder> load(const ChunkPlace& place, ChunkDecoder::Part part) const;
  std::optional<Outline> join_outlines(std::span<const ChunkPlace> run);
  bool take_room_for(const Outline& outline);

  const Input& input_;
  FunctionId unknown_function_;
  size_t worker_count_;
  std::unordered_map<const ChunkPlace*, Outline> outlines_;
  std::unordered_map<const ChunkPlace*, std::optional<Outline>> joint_outlines_; ///< By the first chunk.
  size_t outline_room_ = 0;
  Outline last_outline_;
  ThreadPool pool_;
};

} // namespace tracer::trace
