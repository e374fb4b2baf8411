// Works out what a thread's seccomp filters would do to the runtime, since trying may get the process killed.
#pragma once

#include "binary/machine.h"

#include <linux/filter.h>

#include <optional>
#include <vector>

namespace tracer::recorder {

using SeccompFilters = std::vector<std::vector<sock_filter>>;

/// Of a thread that we have stopped. Nothing without CAP_SYS_ADMIN, or under a filter of our own.
std::optional<SeccompFilters> read_seccomp_filters(uint32_t tid);

/// The first call that one of them stands in the way of, or nothing.
std::string_view find_forbidden_call(const SeccompFilters& filters, binary::Machine machine);

} // namespace tracer::recorder
