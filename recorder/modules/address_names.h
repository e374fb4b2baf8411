#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace tracer::recorder {

/// What the addresses of one process stand for.
class AddressNames {
public:
  /// Of the function that starts there, or the variable that it lies in: `main`, `cache`, `cache+40`. Empty
  /// if there is none. Valid until the next call.
  virtual std::string_view name_at(uint64_t address) const = 0;

protected:
  ~AddressNames() = default;
};

/// As in `cache+40`.
inline std::string with_offset(std::string_view name, uint64_t offset) {
  return std::string(name) + (offset == 0 ? "" : "+" + std::to_string(offset));
}

} // namespace tracer::recorder
