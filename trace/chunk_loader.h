#pragma once

#include "trace/chunk_decoder.h"
#include "trace/file_index.h"

#include <condition_variable>
#include <deque>
#include <exception>
#include <mutex>
#include <thread>

namespace tracer::trace {

/// Reads, verifies and unpacks chunks on the other cores, ahead of the thread that wants their events.
class ChunkLoader {
public:
  struct Job {
    const ChunkPlace* place;
    ChunkDecoder::Part part;
    bool started = false;
    bool done = false;
    std::unique_ptr<ChunkDecoder> decoder = {};
    std::exception_ptr failure = {};
  };
  /// Dropping a ticket abandons its job.
  using Ticket = std::shared_ptr<Job>;

  ChunkLoader(const Input& input, FunctionId unknown_function);
  ~ChunkLoader();

  /// How many chunks a reader should have requested, so that the cores are busy and memory is bounded.
  size_t window(size_t open_readers) const;
  Ticket request(const ChunkPlace& place, ChunkDecoder::Part part, bool in_background);
  /// Waits for the job, or does it if no worker has begun to. A damaged chunk throws an `Error`.
  std::unique_ptr<ChunkDecoder> take(const Ticket& ticket);

private:
  void work();
  bool run_queued(std::unique_lock<std::mutex>& lock);
  void run(Job& job, std::unique_lock<std::mutex>& lock);

  const Input& input_;
  FunctionId unknown_function_;
  size_t worker_count_;
  std::mutex mutex_;
  std::condition_variable queued_;
  std::condition_variable finished_;
  std::deque<std::weak_ptr<Job>> queue_;
  bool stopping_ = false;
  std::vector<std::thread> workers_; ///< Started on first use: most traces are small.
};

} // namespace tracer::trace
