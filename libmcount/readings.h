// Takes the readings of abi/readings.h.
#pragma once

#include "libmcount/sites.h"

#pragma GCC visibility push(hidden)

namespace tracer::runtime {

/// Whether any call may need a reading.
extern bool takes_readings;

/// Once the session is joined.
void start_readings();

/// Whether both ends of the site's calls must go through C++.
bool needs_readings(const Site& site);

/// `site` has the function's actions, or is null if it has none. `sp` is inside the call.
void read_after_entry(const Site* site, uintptr_t sp);
/// `sp` is that of the exit. A tail call ends its callers too, whatever those have asked for.
void read_before_exit(const Site* site, bool is_tail_call, uintptr_t sp);

/// For a site with `abi::SiteActions::sdt`. `registers` are the hook's, and `sp` is the probe's.
void fire_probe(const Site& site, const uintptr_t* registers, uintptr_t sp);

void watch_variable(Range variable, const abi::Label& label, const ProcessLock&);
void forget_variables(Range module, const ProcessLock&);

} // namespace tracer::runtime

#pragma GCC visibility pop
