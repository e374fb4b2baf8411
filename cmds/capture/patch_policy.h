// Decides what is patched in each module, from the user's options.
#pragma once

#include "cmds/capture/address_space.h"

namespace tracer::capture {

struct PatchOptions {
  bool library_calls = true;
  bool nested_library_calls = false; ///< Also those that libraries make.
};

class PatchPolicy {
public:
  /// `program` is the path of the file that the user named.
  PatchPolicy(PatchOptions options, const std::string& program);

  /// Whether a library may need patches although none of its hooks has run.
  bool wants_libraries() const { return options_.library_calls && options_.nested_library_calls; }

  /// Null if there is nothing to patch.
  std::unique_ptr<arch::PatchPlan> plan(Module& module, AddressSpace& space) const;

private:
  bool shows_library_calls(const Module& module, AddressSpace& space) const;

  PatchOptions options_;
  std::string program_;
};

} // namespace tracer::capture
