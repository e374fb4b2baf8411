// The ways to the recorder that the session's address names: see abi/session.h.
#pragma once

#include "abi/session_socket.h"
#include "libmcount/system.h"

#pragma GCC visibility push(hidden)

namespace tracer::runtime {

/// It is valid while it is zero, and keeps a copy of the text, since a program may write over its
/// environment.
class SessionAddress {
public:
  bool parse(const char* text);

  uint64_t secret() const { return secret_; }
  bool is_memfd() const { return *place_ == '/'; }
  bool drops() const { return drops_; }
  long segment_id() const;

  // These return a descriptor of the memfd, which the caller must close at once, or -1.
  long open_by_path() const;
  /// `ids` stays as it is if the recorder can't be reached.
  long open_by_socket(abi::TaskIds& ids) const;

private:
  char fields_[abi::max_address_size]; ///< The name comes first.
  const char* place_;
  uint64_t secret_;
  uint64_t key_;
  bool drops_;
};

} // namespace tracer::runtime

#pragma GCC visibility pop
