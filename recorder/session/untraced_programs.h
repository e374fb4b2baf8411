// Says why a program that was started never joined the recording.
#pragma once

#include "abi/session.h"
#include "recorder/system/program.h"
#include "trace/omissions.h"

namespace tracer::recorder {

/// Adds each launch that is still pending.
void report_untraced_programs(const Program& program, const abi::Session& session,
                              trace::Omissions& omissions);

struct Diagnosis {
  std::string cause;
  std::string cure;
};

/// Nothing if the file doesn't show why. The process may have had another folder and other variables.
std::optional<Diagnosis> diagnose_untraced_file(const std::string& name);

} // namespace tracer::recorder
