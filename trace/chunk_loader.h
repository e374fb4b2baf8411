#pragma once

#include "trace/chunk_decoder.h"
#include "trace/file_index.h"
#include "utils/thread_pool.h"

namespace tracer::trace {

/// Reads, verifies and unpacks chunks on the other cores, ahead of the thread that wants their events.
class ChunkLoader {
public:
  /// Dropping a request cancels it.
  struct Request {
    const ChunkPlace* place;
    ChunkDecoder::Part part;
    ThreadPool::Task<std::unique_ptr<ChunkDecoder>> task;
  };

  ChunkLoader(const Input& input, FunctionId unknown_function);

  /// How many chunks a reader should have requested, so that the cores are busy and memory is bounded.
  size_t window(size_t open_readers) const;
  Request request(const ChunkPlace& place, ChunkDecoder::Part part, bool in_background);
  /// A damaged chunk throws an `Error`.
  std::unique_ptr<ChunkDecoder> take(Request& request) { return pool_.finish(request.task); }

private:
  const Input& input_;
  FunctionId unknown_function_;
  size_t worker_count_;
  ThreadPool pool_;
};

} // namespace tracer::trace
