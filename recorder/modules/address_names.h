#pragma once

#include <cstdint>
#include <string_view>

namespace tracer::recorder {

/// What the addresses of one process stand for.
class AddressNames {
public:
  /// Of the function or variable that starts there, as the user sees it. Empty if there is none.
  virtual std::string_view name_at(uint64_t address) const = 0;

protected:
  ~AddressNames() = default;
};

} // namespace tracer::recorder
