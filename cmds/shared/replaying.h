// The part of `replay` that `live` runs too.
#pragma once

#include "cmds/cli/options.h"
#include "utils/terminal.h"
#include "views/text/replay.h"

namespace tracer::cmds {

/// -f, --fold, --flat, --column-view and the like.
void declare_replay_options(cli::Options& options, views::ReplayStyle& style);

/// Prints the calls, through the pager on a terminal.
void replay(analysis::TraceView& view, const views::ReplayStyle& style, const Display& display);

} // namespace tracer::cmds
