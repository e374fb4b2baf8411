// The label of a probe or a watched variable, which comes back with each reading: see abi/readings.h.
//
//    | count | kind and size of each value | name |
#pragma once

#include "abi/readings.h"
#include "binary/values/type.h"

#include <span>
#include <string>

namespace tracer::recorder {

struct ValueFormat {
  values::Type::Kind kind;
  uint8_t size;
};

/// Cuts a name that is too long.
abi::Label make_label(std::span<const ValueFormat> formats, std::string_view name);

struct LabelledValues {
  std::string_view name;
  std::string text; ///< With `?` for each value that is missing.
};

/// `label` comes from the traced program, and may be anything. Nothing if it makes no sense.
std::optional<LabelledValues> read_label(std::string_view label,
                                         std::span<const std::optional<int64_t>> values);

} // namespace tracer::recorder
