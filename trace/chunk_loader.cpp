#include "trace/chunk_loader.h"

#include "trace/encoding.h"
#include "utils/error.h"

#include <algorithm>

namespace tracer::trace {
namespace {

constexpr unsigned most_cores = 16;
constexpr size_t most_chunks_ahead = 32;

} // namespace

ChunkLoader::ChunkLoader(const Input& input, FunctionId unknown_function)
    : input_(input), unknown_function_(unknown_function),
      worker_count_(std::clamp(std::thread::hardware_concurrency(), 1U, most_cores) - 1) {}

ChunkLoader::~ChunkLoader() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  queued_.notify_all();
  for (std::thread& worker : workers_) worker.join();
}

size_t ChunkLoader::window(size_t open_readers) const {
  return 1 + std::min(4 * worker_count_, most_chunks_ahead / open_readers);
}

ChunkLoader::Ticket ChunkLoader::request(const ChunkPlace& place, ChunkDecoder::Part part,
                                         bool in_background) {
  auto ticket = std::make_shared<Job>(Job{&place, part});
  if (!in_background || worker_count_ == 0) return ticket;
  while (workers_.size() < worker_count_) workers_.emplace_back([this] { work(); });
  {
    const std::lock_guard lock(mutex_);
    queue_.push_back(ticket);
  }
  queued_.notify_one();
  return ticket;
}

std::unique_ptr<ChunkDecoder> ChunkLoader::take(const Ticket& ticket) {
  std::unique_lock lock(mutex_);
  if (!ticket->started) run(*ticket, lock);
  while (!ticket->done)
    if (!run_queued(lock)) finished_.wait(lock);
  if (ticket->failure) std::rethrow_exception(ticket->failure);
  return std::move(ticket->decoder);
}

void ChunkLoader::work() {
  std::unique_lock lock(mutex_);
  while (!stopping_)
    if (!run_queued(lock)) queued_.wait(lock);
}

bool ChunkLoader::run_queued(std::unique_lock<std::mutex>& lock) {
  if (queue_.empty()) return false;
  const Ticket ticket = queue_.front().lock();
  queue_.pop_front();
  if (ticket && !ticket->started) run(*ticket, lock);
  return true;
}

void ChunkLoader::run(Job& job, std::unique_lock<std::mutex>& lock) {
  job.started = true;
  lock.unlock();
  try {
    const std::string body = input_.read(job.place->body_offset, job.place->body_size);
    if (checksum(body) != job.place->body_checksum) fail("wrong checksum");
    job.decoder = std::make_unique<ChunkDecoder>(job.place->summary, body, job.part, unknown_function_);
  } catch (...) {
    job.failure = std::current_exception();
  }
  lock.lock();
  job.done = true;
  finished_.notify_all();
}

} // namespace tracer::trace
