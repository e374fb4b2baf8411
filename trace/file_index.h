#pragma once

#include "trace/damage.h"
#include "trace/format.h"
#include "trace/input.h"
#include "trace/source.h"

namespace tracer::trace {

struct ChunkPlace {
  format::ChunkSummary summary;
  uint64_t body_offset = 0;
  uint32_t body_size = 0;
  uint32_t body_checksum = 0;

  uint64_t end_time() const { return summary.start + summary.span; }
};

/// What one pass over a file's block headers and records finds. Chunk bodies aren't read.
struct FileIndex {
  /// As it is built, its last function and last module stand for any whose record is missing.
  Catalog catalog;
  std::vector<std::vector<ChunkPlace>> chunks; ///< For each thread, in time order.
  uint64_t last_heartbeat = 0;
  Damage damage;
  uint64_t cut_bytes = 0; ///< Of a block that the end of the file cuts short.
};

/// Fails only if the input is no trace that this version can read. `name` is for that message.
FileIndex index_file(const Input& input, const std::string& name);

} // namespace tracer::trace
