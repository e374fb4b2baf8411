// -E, -W and -k, as the user gave them.
#pragma once

#include "recorder/kernel/kernel_options.h"

namespace tracer::recorder {

struct EventOptions {
  std::vector<std::string> probes; ///< Patterns for `PROVIDER:NAME`.
  std::vector<std::string> variables;
  bool watches_cpu = false;
  KernelOptions kernel;
};

} // namespace tracer::recorder
