// The words for waits and deadlocks. Unless it says otherwise, none of this text is escaped.
#pragma once

#include "analysis/locks/waits.h"

namespace tracer::views {

/// `mutex`, `rwlock`, `spinlock`, `condition`, `semaphore` or `futex`.
std::string_view keyword(trace::WaitKind kind);

/// `cache_lock`, or `the mutex at 0x5f2a10`.
std::string object_name(const trace::Wait& wait);

/// What the other thread was doing, outermost first.
std::vector<std::string> other_call_names(const analysis::TraceView& view, const analysis::Wait& wait);

/// `thread compactor [4107] in compactor() > compact()`. There must be another thread.
std::string describe_other(const analysis::TraceView& view, const analysis::Wait& wait);

/// For the waits of one call: `waited on cache_lock, held by thread compactor [4107] in compact()`.
std::string describe_waits(const analysis::TraceView& view, std::span<const analysis::Wait> waits);

/// Some lines for each deadlock, safe for a terminal.
std::vector<std::string> describe_deadlocks(analysis::TraceView& view);

} // namespace tracer::views
