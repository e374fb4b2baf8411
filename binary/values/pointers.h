// Finds the pointers among a call's values, so that the recorder can name what they point to.
#pragma once

#include "binary/values/snapshot.h"

namespace tracer::values {

/// A pointer counts if it shows as an address, and lies in one piece.
bool has_pointers(const Layout& layout);

/// Where a layout's pointers lie in the output of its steps.
class Pointers {
public:
  Pointers() = default;
  explicit Pointers(const Layout& layout);

  bool empty() const { return places_.empty(); }

  /// Calls `visit` with each that was copied, and isn't null. `output` is untrusted.
  template <typename Visit>
  void for_each(const Layout& layout, std::string_view output, Visit visit) const {
    size_t steps_taken = 0;
    std::string_view bytes;
    for (const auto& [step, offset] : places_) {
      for (; steps_taken <= step; steps_taken++) bytes = take_bytes_of(layout.steps[steps_taken], output);
      if (offset + layout.word_size > bytes.size()) continue;
      if (const uint64_t address = number_in({bytes.data() + offset, layout.word_size})) visit(address);
    }
  }

private:
  /// A step's index and an offset in its bytes. Sorted.
  std::vector<std::pair<size_t, size_t>> places_;
};

} // namespace tracer::values
