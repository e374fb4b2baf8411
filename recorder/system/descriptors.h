// Lets go of the descriptors that we inherited for the program, so that a pipe closes and a lock is released
// when the program closes it.
#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <vector>

namespace tracer::recorder {

/// Closes all but standard error. Call it once the program has its copies.
void release_inherited_descriptors(bool keeps_output);

/// We need standard error for the summary. If it is a pipe or a socket, whose reader may be waiting for its
/// end, we keep it only as long as the program does. Our messages then go to the terminal, if there is one.
class ErrorStreamWatch {
public:
  ErrorStreamWatch();

  /// Whether it is time to call `check`.
  bool is_due() const;
  /// `pids` are the program's processes.
  void check(const std::vector<uint32_t>& pids);

private:
  struct stat stream_ = {};
  bool is_watching_;
  uint64_t last_check_;
  int misses_ = 0;
};

} // namespace tracer::recorder
