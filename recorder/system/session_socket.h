// The recorder's side of abi/session_socket.h.
#pragma once

#include "utils/file.h"

namespace tracer::recorder {

class SessionSocket {
public:
  /// If the name can't be had, there is no key, and the processes that need the socket go untraced.
  SessionSocket(const std::string& name, uint64_t key);
  /// The same in that thread's network namespace.
  SessionSocket(const std::string& name, uint64_t key, uint32_t tid);

  uint64_t key() const { return key_; }
  int descriptor() const { return socket_.get(); }
  /// Answers the waiting requests. Each gets a descriptor of its own for `memfd`, unless that is empty.
  void serve(const Fd& memfd) const;

private:
  Fd socket_;
  uint64_t key_;
};

} // namespace tracer::recorder
