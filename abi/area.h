// The start of the area that holds a module's thunks. The recorder writes all of it.
#pragma once

#include <stdint.h> // NOLINT(modernize-deprecated-headers): the runtime has no C++ library

namespace tracer::abi {

struct AreaHeader {
  uint64_t hook = 0;
  /// From the area's start to the unwind table for the thunks: an .eh_frame_hdr, or on ARM an .ARM.exidx.
  uint32_t unwind_table = 0;
  uint32_t unwind_table_size = 0;
};

} // namespace tracer::abi
