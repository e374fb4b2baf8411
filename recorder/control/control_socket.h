// How `tracer on`, `off` and `snapshot` reach a recorder: datagrams to an abstract socket named by its pid.
#pragma once

#include "abi/request.h"
#include "utils/file.h"

#include <functional>

namespace tracer::recorder {

class ControlSocket {
public:
  /// If the name is taken, nothing ever arrives.
  ControlSocket();

  /// Passes on each waiting request from our own user or root. If `carry_out` fails, the sender is told why.
  void serve(const std::function<void(abi::Request)>& carry_out) const;

private:
  Fd socket_;
};

/// `pid` is a recorder's, or that of any process which it traces. Returns once the request has taken effect.
void send_request(uint32_t pid, abi::Request request);

} // namespace tracer::recorder
