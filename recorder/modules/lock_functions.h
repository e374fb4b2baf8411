// The functions that take, release, wait on and wake locks and their kin, and what is copied from their
// calls.
#pragma once

#include "arch/patch_plan.h"
#include "binary/values/capture_program.h"
#include "recorder/modules/module.h"
#include "recorder/stacks/lock_call.h"

#include <map>

namespace tracer::recorder {

struct LockFunction {
  LockCall call;
  std::vector<abi::Step> entry_steps; ///< For the data that `LockCall` describes.

  /// Puts its steps before the others.
  void add_to(values::CaptureProgram& program) const;
};

/// Even if the filters hide its calls, since such a call may hold a lock that a shown one waits on.
inline void watch_as_lock(abi::Site& site) {
  site.program = abi::Site::has_program;
  site.actions.flags |= abi::SiteActions::report;
}

/// Whether a function's name may say what the futex that it waits on stands for.
inline bool may_tell_kind_of_futex(std::string_view symbol) { return symbol.find("3std3sys") != symbol.npos; }

/// For a thunk in `module`.
std::optional<LockFunction> as_lock_function(const Module& module, std::string_view symbol,
                                             bool is_library_call);

/// Rust's `Mutex` is taken and released by inline code. Only unoptimised code still calls all its
/// functions, and these are their hook sites, by address.
std::map<uint64_t, LockFunction> find_rust_lock_sites(Module& module);

} // namespace tracer::recorder
