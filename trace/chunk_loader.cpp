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
  last_outline_ = load(place, ChunkDecoder::Part::outline)->outline();
  if (take_room_for(last_outline_)) outlines_[&place] = last_outline_;
  return last_outline_;
}

const Outline* ChunkLoader::joint_outline(std::span<const ChunkPlace> run) {
  const auto [entry, is_new] = joint_outlines_.try_emplace(run.data());
  try {
    if (is_new) entry->second = join_outlines(run);
  } catch (const Error&) {
    return nullptr; // The reader will meet that chunk by itself, and report it.
  }
  return entry->second ? &*entry->second : nullptr;
}

std::optional<Outline> ChunkLoader::join_outlines(std::span<const ChunkPlace> run) {
  const format::ChunkSummary& first = run.front().summary;
  Outline joint = {outline(run.front()).open_before, {}, {}};
  for (size_t i = 0; i < run.size(); ++i) {
    const format::ChunkSummary& summary = run[i].summary;
    if (summary.sequence != first.sequence + i ||
        summary.depth + joint.exits.size() != first.depth + joint.open_after.size())
      return {};
    const Outline& next = outline(run[i]);
    for (const Event& exit : next.exits) {
      if (joint.open_after.empty())
        joint.exits.push_back(exit);
      else
        joint.open_after.pop_back();
    }
    joint.open_after.insert(joint.open_after.end(), next.open_after.begin(), next.open_after.end());
  }
  if (joint.exits.size() > joint.open_before.size() || !take_room_for(joint)) return {};
  return joint;
}

bool ChunkLoader::take_room_for(const Outline& outline) {
  const size_t size = sizeof outline + outline.exits.size() * sizeof(Event) +
                      (outline.open_before.size() + outline.open_after.size()) * sizeof(OpenCall);
  if (size > outline_room_) return false;
  outline_room_ -= size;
  return true;
}

} // namespace tracer::trace
