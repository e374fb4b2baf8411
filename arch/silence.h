// Takes a call of a hook out of code that other threads may be running.
#pragma once

#include "arch/patch_plan.h"

#include <optional>

namespace tracer::arch {

/// `before` is the code that ends at `site`, the run-time address that the hook returns to. Nothing if the
/// call has a form that can't be removed with one aligned store.
std::optional<CodeWrite> silence_hook(binary::Machine machine, uint64_t site, Bytes before);

} // namespace tracer::arch
