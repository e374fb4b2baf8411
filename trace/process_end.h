// The words for a process that a signal ended.
#pragma once

#include "trace/model.h"

namespace tracer::trace {

/// Whether a thread gets this signal for a fault of its own, or from `abort`.
bool is_crash(uint32_t signal);

/// `SIGSEGV (Segmentation fault)`.
std::string describe_signal(uint32_t signal);

/// `process 12 (server) was ended by SIGSEGV (Segmentation fault), probably in thread 14`. The name is as the
/// program gave it, so it may have any bytes.
std::string describe_process_end(const ProcessEnd& end);

} // namespace tracer::trace
