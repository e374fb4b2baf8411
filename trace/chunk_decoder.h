#pragma once

#include "trace/format.h"
#include "trace/source.h"
#include "trace/value_differences.h"
#include "utils/byte_reader.h"

namespace tracer::trace {

/// The calls that cross a chunk's edges. With these a reader can start at the chunk, or step over it.
struct Outline {
  std::vector<OpenCall> open_before; ///< The innermost ones, outermost first.
  std::vector<Event> exits;          ///< Of calls in `open_before`, in time order.
  std::vector<OpenCall> open_after;  ///< Opened in the chunk and left open, outermost first.
};

/// Unpacks and checks one chunk when it is constructed, which any thread may do, and then hands out its
/// events. Bytes that break the format throw an `Error`.
class ChunkDecoder {
public:
  enum class Part : uint8_t { outline, everything };

  /// Function ids above `unknown_function` are read as that one.
  ChunkDecoder(const format::ChunkSummary& summary, std::string_view body, Part part,
               FunctionId unknown_function);
  ChunkDecoder(const ChunkDecoder&) = delete;
  ChunkDecoder& operator=(const ChunkDecoder&) = delete;

  const Outline& outline() const { return outline_; }
  size_t events_left() const { return steps_.size() - position_; }

  /// Fills `out`, which is no longer than events_left(), and returns the part used: unknown attachments are
  /// skipped.
  std::span<Event> decode(std::span<Event> out);
  std::string_view bytes(const Event& value) const;

private:
  void read_outline(std::string_view bytes, const format::ChunkSummary& summary);
  std::vector<OpenCall> read_open_calls(ByteReader& in, uint64_t time) const;
  void check_nesting() const;
  bool decode_with_extras(size_t index, Event& event);
  FunctionId read_function(ByteReader& in) const;

  Outline outline_;
  std::string operations_;
  std::string steps_;
  std::string extras_;
  ByteReader extras_reader_{{}};
  ValueDifferences differences_;
  size_t position_ = 0;
  uint64_t time_;
  uint64_t end_time_;
  FunctionId unknown_function_;
};

} // namespace tracer::trace
