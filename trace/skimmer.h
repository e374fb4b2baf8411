// Reads any stretch of a large trace in a short time, by unpacking only some chunks. Of the others, readers
// get the calls that cross their edges, without values.
#pragma once

#include "trace/source.h"

#include <functional>

namespace tracer::trace {

struct OpenFile;

/// How much of one thread's part of a stretch is read.
struct Coverage {
  /// Consecutive events, of which only the number is known.
  struct Block {
    uint64_t start;
    uint64_t end;
    uint64_t calls;
  };

  /// A call that lies within these two comes with its values and all its callees.
  uint64_t first = 0;
  uint64_t last = UINT64_MAX;
  /// Empty if all of the stretch is read. Otherwise only its longest calls are, and these are all of them.
  std::vector<Block> blocks;
};

class Skimmer {
public:
  /// `source` must outlive it.
  explicit Skimmer(Source& source);

  /// Runs `read`, during which the source's readers give as much of these threads from `first` to `last` as
  /// can be read at once. Returns their coverage, by thread id.
  std::vector<Coverage> skim(const std::vector<ThreadId>& threads, uint64_t first, uint64_t last,
                             const std::function<void()>& read);

private:
  OpenFile& file_;
};

} // namespace tracer::trace
