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
      worker_count_(std::clamp(std::thread::hardware_concurrency(), 1U, most_cores) - 1),
      pool_(worker_count_) {}

size_t ChunkLoader::window(size_t open_readers) const {
  return 1 + std::min(4 * worker_count_, most_chunks_ahead / open_readers);
}

std::unique_ptr<ChunkDecoder> ChunkLoader::load(const ChunkPlace& place, ChunkDecoder::Part part) const {
  const std::string body = input_.read(place.body_offset, place.body_size);
  if (checksum(body) != place.body_checksum) fail("wrong checksum");
  return std::make_unique<ChunkDecoder>(place.summary, body, part, unknown_function_);
}

ChunkLoader::Request ChunkLoader::request(const ChunkPlace& place, bool in_background) {
  const auto job = [this, &place] { return load(place, ChunkDecoder::Part::everything); };
  return in_background ? pool_.submit(job) : ThreadPool::defer(job);
}

const Outline& ChunkLoader::outline(const ChunkPlace& place) {
  if (const auto kept = outlines_.find(&place); kept != outlines_.end()) return kept->second;
  const Outline& read = last_outline_ = load(place, ChunkDecoder::Part::outline)->outline();
  const size_t size = sizeof read + (read.open_before.size() + read.open_after.size()) * sizeof(OpenCall) +
                      read.exits.size() * sizeof(Event);
  if (size > outline_room_) return read;
  outline_room_ -= size;
  return outlines_[&place] = read;
}

} // namespace tracer::trace
