// Making and changing executable memory.
#pragma once

#include "libmcount/state.h"

#pragma GCC visibility push(hidden)

namespace tracer::runtime {

extern uintptr_t page_size;

/// Maps zeroes near a module. Returns zero if there is no room.
uintptr_t map_area(Range module, const abi::AreaRequest& request);
void unmap_area(Range area);

/// Lets memory be written for a while. Pages that are writable already are left as the program has them.
class OpenPages {
public:
  /// `range` has at most `abi::max_open_size` bytes. `protection` is for the pages that aren't writable.
  bool open(Range range, int protection);
  bool close();
  bool is_open() const { return is_open_; }

private:
  bool protect_read_only_pages(int protection) const;

  uintptr_t first_page_ = 0;
  uint64_t read_only_pages_ = 0; ///< A bit for each.
  int protection_ = 0;
  bool is_open_ = false;
};

void bind_slot(uintptr_t slot, const abi::Binding& binding);

/// Writes nothing if `expected` is given, and isn't what `code` holds.
bool write_code(Range code, const uint8_t* replacement, const uint8_t* expected);

// For code in the runtime's own memory.
bool open_code(Range code);
bool close_code(Range code);

} // namespace tracer::runtime

#pragma GCC visibility pop
