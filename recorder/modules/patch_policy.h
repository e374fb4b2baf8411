// Decides what is patched in each module, from the user's options.
#pragma once

#include "recorder/modules/address_space.h"
#include "recorder/modules/function_patches.h"

#include <set>

namespace tracer::recorder {

struct LibraryCallOptions {
  bool is_wanted = true;
  bool is_nested = false; ///< Also those that libraries make.
};

class PatchPolicy {
public:
  /// `program` is the path of the file that the user named.
  PatchPolicy(LibraryCallOptions library_calls, const std::string& program, FunctionPatches& functions,
              trace::Omissions& omissions);

  /// Whether a library may need patches although none of its hooks has run.
  bool wants_libraries() const {
    return (library_calls_.is_wanted && library_calls_.is_nested) || functions_.names_a_module();
  }

  /// Without `has_cyg_hooks`, the functions that call the hooks of -finstrument-functions are patched.
  std::unique_ptr<arch::PatchPlan> plan(Module& module, AddressSpace& space, bool has_cyg_hooks);

private:
  void patch_in_place_of_hooks(arch::PatchPlan& plan, Module& module);
  const arch::PatchPlan* function_plan(Module& module);
  bool leads_to_traced_function(const binary::Import& import, AddressSpace& space);
  bool shows_library_calls(const Module& module, AddressSpace& space) const;

  LibraryCallOptions library_calls_;
  std::string program_;
  FunctionPatches& functions_;
  trace::Omissions& omissions_;
  std::set<std::string> missed_;  ///< The library calls that have been reported.
  std::optional<bool> is_script_; ///< Then every program that it starts counts as the main one.
};

} // namespace tracer::recorder
