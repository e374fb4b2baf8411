// Finds the pointers among a call's values, so that the recorder can name what they point to.
#pragma once

#include "binary/values/snapshot.h"

namespace tracer::values {

struct PointerPlace {
  Place place;
  std::optional<uint32_t> offset_behind = {}; ///< Then it lies that far behind the pointer at `place`.

  /// Zero if it is unknown.
  uint64_t read(const Snapshot& snapshot) const;
};

/// Those that show as addresses, and lie in one piece.
std::vector<PointerPlace> find_pointers(const Layout& layout);

} // namespace tracer::values
