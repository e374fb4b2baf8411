// Turns stored values into the text that uftrace shows for them.
#pragma once

#include "trace/uftrace/tasks.h"
#include "trace/uftrace/value_specs.h"
#include "utils/byte_reader.h"

namespace tracer::trace::uftrace {

class ValueDecoder {
public:
  struct Decoded {
    std::string text;
    size_t size; ///< How many bytes that took.
  };

  /// No values take more.
  static constexpr size_t max_size = 64 << 10;

  explicit ValueDecoder(const Folder& folder) { add_enumerations(folder.fact("enumauto:")); }

  /// Takes `enum color {RED,GREEN=5};enum ...`.
  void add_enumerations(std::string_view definitions);

  /// Nothing if `bytes` is too short. `image` and `time` give the names of the functions that are pointed at.
  std::optional<Decoded> decode(const std::vector<ValueSpec>& specs, Bytes bytes, const Image& image,
                                uint64_t time) const;

private:
  std::string enumerator_text(const std::string& type, uint64_t value) const;

  /// By type, the names of its values, the largest first.
  std::map<std::string, std::map<uint32_t, std::string, std::greater<>>, std::less<>> enumerations_;
};

} // namespace tracer::trace::uftrace
