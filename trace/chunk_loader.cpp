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

ChunkLoader::Request ChunkLoader::request(const ChunkPlace& place, ChunkDecoder::Part part,
                                          bool in_background) {
  const auto load = [this, &place, part] {
    const std::string body = input_.read(place.body_offset, place.body_size);
    if (checksum(body) != place.body_checksum) fail("wrong checksum");
    return std::make_unique<ChunkDecoder>(place.summary, body, part, unknown_function_);
  };
  return {&place, part, in_background ? pool_.submit(load) : ThreadPool::defer(load)};
}

} // namespace tracer::trace
