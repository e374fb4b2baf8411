#pragma once

#include "arch/common/value_tracker.h"
#include "binary/values/signature.h"

namespace tracer::arch {

struct DescribedParameters {
  std::vector<values::Value> values; ///< At the function's first instruction.
  std::set<Place> used;              ///< See `ValueTracker::used`.
};

/// The first byte of each stack argument that any path loads. Only for a function that calls no hook, since
/// a hook may move the stack.
std::set<Place> loaded_stack_arguments(CodeReader& code, const binary::Function& function);

/// Finds parameters without a calling convention. DWARF says where one is at some point, often only once the
/// prologue has stored it, and the code up to there says where it came from.
DescribedParameters find_described_parameters(CodeReader& code, ValueRules& rules,
                                              const binary::Function& function, uint64_t hook_site,
                                              std::span<const values::Parameter> parameters);

} // namespace tracer::arch
