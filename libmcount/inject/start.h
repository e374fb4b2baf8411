#pragma once

#include "abi/injection.h"
#include "libmcount/state.h"

#pragma GCC visibility push(hidden)

namespace tracer::runtime {

extern "C" abi::Injection tracer_injection;

} // namespace tracer::runtime

#pragma GCC visibility pop
