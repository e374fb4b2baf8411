#pragma once

#include "trace/decoding.h"

#include <functional>

namespace tracer::trace {

/// Finds the blocks in a trace that arrives piece by piece. It passes over the file's header, if there is
/// one.
class BlockStream {
public:
  /// `block` is all of it, and ends with its body.
  using Taker = std::function<void(const BlockHeader& header, std::string_view block)>;

  /// Passes on each block that these bytes complete. Fails if they break the format.
  void add(std::string_view bytes, const Taker& take);

private:
  std::string unread_;
};

} // namespace tracer::trace
