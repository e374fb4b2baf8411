#include "trace/skimmer.h"

#include "trace/thread_reader.h"

#include <algorithm>

namespace tracer::trace {
namespace {

constexpr size_t most_outline_bytes = 128 << 20;
constexpr uint64_t events_at_once = 1'500'000;
/// About as many as a screen has pixels.
constexpr uint64_t parts_of_stretch = 1000;

using Chunks = std::span<const ChunkPlace>;

/// Spends the events that can be read at once.
class ChunkChoice {
public:
  static uint64_t cost(Chunks chunks) {
    constexpr uint64_t events_to_open = 300;
    uint64_t events = 0;
    for (const ChunkPlace& chunk : chunks) events += events_to_open + chunk.summary.events;
    return events;
  }

  void take(Chunks chunks) {
    room_ -= std::min(room_, cost(chunks));
    for (const ChunkPlace& chunk : chunks) chosen_.insert(&chunk);
  }

  bool try_to_take(Chunks chunks) {
    if (cost(chunks) > room_) return false;
    take(chunks);
    return true;
  }

  std::set<const ChunkPlace*> finish() { return std::move(chosen_); }

private:
  uint64_t room_ = events_at_once;
  std::set<const ChunkPlace*> chosen_;
};

/// The chunks of a thread that reach into the stretch.
struct ThreadPart {
  ThreadId thread;
  Chunks chunks;
  uint64_t cost = ChunkChoice::cost(chunks);
};

std::vector<Coverage::Block> blocks_of(Chunks chunks, uint64_t tick) {
  std::vector<Coverage::Block> blocks;
  for (const ChunkPlace& chunk : chunks) {
    if (blocks.empty() || chunk.summary.start - blocks.back().start >= tick)
      blocks.push_back({chunk.summary.start, 0, 0});
    blocks.back().end = chunk.end_time();
    blocks.back().calls += chunk.summary.calls;
  }
  return blocks;
}

/// Adds the chunk on either side if there is room, for the sake of the calls that cross into it.
Coverage widen(Chunks read, Chunks all, ChunkChoice& choice) {
  auto first = static_cast<size_t>(read.data() - all.data());
  size_t end = first + read.size();
  if (first > 0 && choice.try_to_take(all.subspan(first - 1, 1))) --first;
  if (end < all.size() && choice.try_to_take(all.subspan(end, 1))) ++end;
  return {first > 0 ? all[first - 1].end_time() + 1 : 0,
          end < all.size() ? all[end].summary.start - 1 : UINT64_MAX,
          {}};
}

} // namespace

Skimmer::Skimmer(Source& source) : file_(dynamic_cast<StoredSource&>(source).file()) {
  file_.loader.keep_outlines(most_outline_bytes);
}

std::vector<Coverage> Skimmer::skim(const std::vector<ThreadId>& threads, uint64_t first, uint64_t last,
                                    const std::function<void()>& read) {
  std::vector<ThreadPart> parts;
  for (const ThreadId thread : threads) {
    const Chunks all = file_.index.chunks[thread];
    const auto begin =
        std::ranges::partition_point(all, [&](auto& chunk) { return chunk.end_time() < first; });
    const auto end =
        std::partition_point(begin, all.end(), [&](auto& chunk) { return chunk.summary.start <= last; });
    parts.push_back({thread, {begin, end}});
  }
  std::ranges::sort(parts, {}, &ThreadPart::cost);

  const uint64_t tick = (last - first) / parts_of_stretch;
  std::vector<Coverage> coverage(file_.index.chunks.size());
  std::vector<const ChunkPlace*> with_long_calls;
  ChunkChoice choice;
  for (const ThreadPart& part : parts) {
    // However far one zooms in, two chunks may be in view. So those are read, whatever it costs.
    if (part.chunks.size() <= 2) {
      choice.take(part.chunks);
    } else if (!choice.try_to_take(part.chunks)) {
      coverage[part.thread] = {last, first, blocks_of(part.chunks, tick)};
      for (const ChunkPlace& chunk : part.chunks)
        if (chunk.summary.longest_call > 2 * tick) with_long_calls.push_back(&chunk);
    }
  }
  for (const ThreadPart& part : parts)
    if (coverage[part.thread].blocks.empty())
      coverage[part.thread] = widen(part.chunks, file_.index.chunks[part.thread], choice);
  std::ranges::sort(with_long_calls, std::greater(), [](auto* chunk) { return chunk->summary.longest_call; });
  for (const ChunkPlace* chunk : with_long_calls) choice.try_to_take({chunk, 1});

  file_.skim_plan =
      SkimPlan{choice.finish(), {.shorter_than = 2 * tick, .ending_before = first, .starting_after = last}};
  try {
    read();
  } catch (...) {
    file_.skim_plan.reset();
    throw;
  }
  file_.skim_plan.reset();
  return coverage;
}

} // namespace tracer::trace
