// Finds the calls that a thread had open when we attached.
#pragma once

#include "recorder/modules/address_space.h"
#include "recorder/modules/plan.h"

namespace tracer::recorder {

/// Those that would have been recorded, outermost first. It misses any that lie beyond the copy's end, or
/// beyond code that can't be unwound.
std::vector<OpenCall> find_open_calls(const StackCopy& stack, const AddressSpace& space,
                                      FunctionRegistry& functions, binary::Machine machine);

} // namespace tracer::recorder
