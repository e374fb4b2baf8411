// A buffer and settings of our own in tracefs, so that no other user of the kernel's tracing is disturbed.
#pragma once

#include "utils/file.h"

#include <sys/types.h>

#include <memory>
#include <vector>

struct tracefs_instance;

namespace tracer::recorder {

/// It is named `tracer-PID`. A process of its own waits for us to end in any way, and then removes it. If
/// that is killed too, the next instance that is made removes this one.
class TracingInstance {
public:
  /// Mounts tracefs if need be. Fails with the cause and the cure.
  TracingInstance();
  /// Its files must have been closed.
  ~TracingInstance();
  TracingInstance(const TracingInstance&) = delete;

  /// Where tracefs is.
  const char* root() const;
  bool has(const std::string& file) const;
  std::string read(const std::string& file) const;
  /// Fails with the kernel's reason.
  void write(const std::string& file, const std::string& text) const;
  /// The same, but a failure leaves its cause in errno.
  bool try_write(const std::string& file, const std::string& text) const;
  /// For reading, without blocking. Empty if it can't be.
  Fd open(const std::string& file) const;

private:
  class Remover {
  public:
    explicit Remover(const std::string& path);
    ~Remover();
    Remover(const Remover&) = delete;

  private:
    Fd lifeline_;
    pid_t pid_;
  };

  std::optional<Remover> remover_;
  tracefs_instance* instance_ = nullptr;
};

/// The kernel's tracepoints, as in `sched:sched_switch`. Empty unless tracefs is mounted, and open to us.
std::vector<std::string> list_tracepoints(const std::string& glob = "*:*");

} // namespace tracer::recorder
