// --cull: takes the hooks out of the functions that a `CullPolicy` has selected.
#pragma once

#include "recorder/modules/address_space.h"
#include "recorder/modules/answer.h"
#include "recorder/modules/cull_policy.h"

namespace tracer::recorder {

/// Removes the hooks of the selected functions from one process.
class HookRemover {
public:
  HookRemover(CullPolicy& policy, AddressSpace& space, binary::Machine machine)
      : policy_(policy), space_(space), machine_(machine) {}

  /// Whether `order_patches` may have more to do than when this was last asked.
  bool has_new_work();
  void order_patches(Answer& answer, uint64_t now);

private:
  std::optional<arch::CodeWrite> write_that_removes_hook(size_t edge) const;

  CullPolicy& policy_;
  AddressSpace& space_;
  binary::Machine machine_;
  CullPolicy::Seen seen_;
  size_t revivals_seen_ = 0;
};

} // namespace tracer::recorder
