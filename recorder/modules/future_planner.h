// Has the runtime copy the address and the state of each future that is polled or dropped, whatever the
// options. trace/futures.h has the steps.
#pragma once

#include "arch/futures.h"
#include "binary/values/capture_program.h"
#include "recorder/modules/value_planner.h"

namespace tracer::recorder {

class FuturePlanner {
public:
  /// Quick enough for every function.
  bool may_want(const Module& module, uint64_t function);
  /// Puts its steps before those of the function's values. Returns whether it has any.
  bool add_steps(const Callee& callee, values::CaptureProgram& program);

private:
  struct ModuleFutures {
    std::map<uint64_t, binary::FutureRole> roles;
    std::optional<arch::FutureLocator> futures = {};
    std::optional<arch::ValueLocator> values = {};
  };

  ModuleFutures& futures_of(const Module& module);
  std::optional<abi::Step> step_for_address(const Callee& callee, values::Place address);

  std::map<const Module*, ModuleFutures> modules_;
};

} // namespace tracer::recorder
