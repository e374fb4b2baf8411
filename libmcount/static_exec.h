// Has the recorder follow the exec of a static program, which can't preload the runtime: see
// `abi::ExecRequest`.
#pragma once

#include "libmcount/state.h"

#pragma GCC visibility push(hidden)

namespace tracer::runtime {

/// Must last while the calling thread starts the program. It does nothing unless that is a static one with
/// symbols.
class StaticExec {
public:
  explicit StaticExec(const char* path);
  ~StaticExec();
  StaticExec(const StaticExec&) = delete;

private:
  uint32_t tid_ = 0; ///< Zero unless the recorder has answered.
};

} // namespace tracer::runtime

#pragma GCC visibility pop
