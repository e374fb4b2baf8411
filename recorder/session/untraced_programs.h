// Says why a program that was started never joined the recording.
#pragma once

#include "abi/session.h"
#include "recorder/system/program.h"
#include "trace/omissions.h"

namespace tracer::recorder {

/// Adds each launch that is still pending.
void report_untraced_programs(const Program& program, const abi::Session& session,
                              trace::Omissions& omissions);

} // namespace tracer::recorder
