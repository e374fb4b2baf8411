#pragma once

namespace tracer::trace {

/// The names of the properties that say what the program has used.
inline constexpr const char* usage_properties[] = {"cpu time", "context switch", "max rss", "page fault",
                                                   "disk iops"};

} // namespace tracer::trace
