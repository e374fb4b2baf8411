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

/// For `name_at`. The result may lie in `buffer`.
inline std::string_view with_offset(std::string_view name, uint64_t offset, std::string& buffer) {
  return offset == 0 ? name : buffer.assign(name).append("+").append(std::to_string(offset));
}

} // namespace tracer::recorder
