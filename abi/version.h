// The version of abi/ is a checksum of its headers, which the Makefile takes. So any change makes a new one.
#pragma once

#include <abi_checksum.h>
#include <stdint.h>

#define TRACER_TEXT_OF(number) TRACER_QUOTED(number)
#define TRACER_QUOTED(number) #number
/// The runtime exports this, so that the recorder can refuse one from another build.
#define TRACER_ABI_SYMBOL "tracer_abi_" TRACER_TEXT_OF(TRACER_ABI_CHECKSUM)

namespace tracer::abi {

inline constexpr uint32_t version = TRACER_ABI_CHECKSUM;

} // namespace tracer::abi
