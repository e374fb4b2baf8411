#pragma once

#include <functional>

namespace tracer {

/// Under a low `ulimit -s`, gives `run` and later threads stacks of the usual size. The limit itself stays,
/// for the programs that we start.
int with_ample_stack(const std::function<int()>& run);

} // namespace tracer
