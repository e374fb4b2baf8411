// How `tracer on`, `off` and `snapshot` reach a recorder: datagrams on an abstract socket named after its
// pid.
#pragma once

#include "utils/abi/request.h"
#include "utils/base/file.h"

#include <functional>

namespace tracer::capture {

class ControlSocket {
public:
  /// If the name is taken, nothing ever arrives.
  ControlSocket();

  /// Passes on each waiting request of our own user's, or root's. `carry_out` may fail, for the sender to
  /// report.
  void serve(const std::function<void(abi::Request)>& carry_out) const;

private:
  Fd socket_;
};

/// `pid` is a recorder's, or that of any process which it traces. Returns once the request has taken effect.
void send_request(uint32_t pid, abi::Request request);

} // namespace tracer::capture
