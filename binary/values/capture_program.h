#pragma once

#include "abi/values.h"
#include "binary/values/value.h"

#include <string>

namespace tracer::values {

using abi::max_string_size;

/// The steps that copy a call's values, and what they point to: see abi/values.h.
struct CaptureProgram {
  CaptureProgram() = default;
  CaptureProgram(const CallValues& values, uint32_t word_size);

  std::string encode(uint32_t id) const;

  std::vector<abi::Step> entry;
  std::vector<abi::Step> exit;
  bool wants_result = false;
};

/// For a place that isn't `nowhere` or a constant.
constexpr abi::Source source_of(Place::Space space) { return abi::Source(space - Place::general); }

static_assert(source_of(Place::vector) == abi::Source::vector_registers &&
              source_of(Place::frame) == abi::Source::frame &&
              source_of(Place::stack) == abi::Source::stack &&
              source_of(Place::result_address) == abi::Source::result_address &&
              source_of(Place::error_number) == abi::Source::error_number);

} // namespace tracer::values
