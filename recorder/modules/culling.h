// Takes the hooks of the culler's functions out of one process.
#pragma once

#include "recorder/modules/address_space.h"
#include "recorder/modules/answer.h"
#include "recorder/session/context.h"

namespace tracer::recorder {

class Culling {
public:
  /// Whether `order_patches` may have more to do than when this was last asked.
  bool has_new_work(const Context& context, AddressSpace& space);
  void order_patches(Context& context, AddressSpace& space, Answer& answer);

private:
  size_t functions_seen_ = 0;
  size_t edges_seen_ = 0;
};

} // namespace tracer::recorder
