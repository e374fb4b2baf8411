#pragma once

#include "trace/chunk_loader.h"

#include <optional>
#include <set>

namespace tracer::trace {

/// As in `Source`.
FunctionId add_pseudo_function(Catalog& catalog, PseudoKind kind);

/// Readers step over all but some chunks: see skimmer.h.
struct SkimPlan {
  std::set<const ChunkPlace*> chosen;
  ReadHints unwanted; ///< Which of the calls that cross the other chunks' edges may be left out too.
};

/// What the readers of one file share.
struct OpenFile {
  OpenFile(std::unique_ptr<Input> bytes, const std::string& path);

  std::unique_ptr<Input> input;
  FileIndex index;
  ChunkLoader loader;
  FunctionId lost_calls = add_pseudo_function(index.catalog, PseudoKind::lost);
  size_t open_readers = 0;
  std::optional<SkimPlan> skim_plan;
};

/// A source whose events are those of one file.
class StoredSource : public Source {
public:
  virtual OpenFile& file() = 0;
};

/// Reads one thread's chunks in order, and keeps its events nested where a chunk is lost, with a gap in its
/// place.
class ThreadReader : public EventReader {
public:
  ThreadReader(OpenFile& file, ThreadId thread, const ReadHints& hints);
  ThreadReader(const ThreadReader&) = delete;
  ThreadReader& operator=(const ThreadReader&) = delete;
  ~ThreadReader() override;

  std::span<const Event> next() override;
  std::string_view bytes(const Event& value) const override { return decoder_->bytes(value); }

private:
  struct Requested {
    std::span<const ChunkPlace> chunks;         ///< One, unless they have a joint outline.
    std::optional<ChunkLoader::Request> events; ///< Nothing for a chunk that is stepped over.
  };

  std::span<const Event> decode_batch();
  void request_chunks();
  bool request_run();
  bool can_step_over(const ChunkPlace& chunk) const;
  void start_chunk();
  void rejoin(const ChunkPlace& chunk, const Outline& outline);
  void finish();
  void add_gap_until(uint64_t time);
  void close_down_to(size_t depth, uint64_t time, Ending ending);

  OpenFile& file_;
  ThreadId thread_;
  ReadHints hints_;
  std::span<const ChunkPlace> unrequested_;
  std::deque<Requested> requested_;
  std::unique_ptr<ChunkDecoder> decoder_;
  std::vector<Event> decoded_;
  std::vector<Event> made_up_; ///< From outlines, and to mend gaps.

  // The state after the chunk in `decoder_`.
  std::vector<OpenCall> stack_;
  uint64_t unknown_callers_ = 0; ///< Open beneath `stack_`, but entered in a lost chunk.
  uint64_t time_ = 0;
  uint64_t next_sequence_ = 0;
  uint64_t lost_until_ = 0; ///< The end of the latest chunk that was found damaged.
};

} // namespace tracer::trace
