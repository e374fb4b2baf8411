// The options that choose calls, for `record` and the readers alike.
#pragma once

#include "cmds/cli/options.h"
#include "trace/select/rules.h"

namespace tracer::cmds {

/// -F, -N, -C, -H, -D, -t, -L, -T, --match, --hide-std, --disable and --trace.
void declare_filter_options(cli::Options& options, select::FilterOptions& filters);

/// --no-libcall, --no-event, --no-sched and --no-sched-preempt.
void declare_call_kind_options(cli::Options& options, select::FilterOptions& filters);

/// Throws a `cli::UsageError` for a pattern that isn't valid. That is known only after --match.
void check_patterns(const select::FilterOptions& filters);

} // namespace tracer::cmds
