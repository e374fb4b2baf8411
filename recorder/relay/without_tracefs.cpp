// For a toolchain that has no libtracefs.a.
#include "recorder/kernel/kernel_watch.h"
#include "utils/error.h"

namespace tracer::recorder {

class KernelWatch::Session {};

KernelWatch::KernelWatch(const KernelOptions& /*options*/, abi::SystemClock /*clock*/) {
  fail("tracer was built with no libtracefs.a for this board, so it can't trace its kernel. Add that and "
       "libtraceevent.a to the toolchain, and build tracer again");
}
KernelWatch::~KernelWatch() = default;

void KernelWatch::follow(uint32_t /*pid*/) {}
std::vector<KernelStep> KernelWatch::collect(uint64_t /*horizon*/) { return {}; }
std::vector<trace::LeftOut> KernelWatch::omissions() const { return {}; }

} // namespace tracer::recorder
