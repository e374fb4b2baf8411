// The traces that a board keeps for `tracer collect`: one file for each recording, in a private folder.
#pragma once

#include "recorder/remote/protocol.h"

namespace tracer::recorder::remote {

/// The oldest first.
std::vector<KeptTrace> list_kept_traces(const KeptPlace& place);

/// It is locked while the recording is under way.
class KeptFile {
public:
  /// Fails, with the cure, if there is no folder for it. Removes old traces that take too much room.
  explicit KeptFile(const KeptPlace& place);

  /// How large it may grow, unless the user has said.
  uint64_t usual_limit() const;

  /// Until then, what is appended waits in memory.
  void create(uint64_t token, uint32_t pid, const std::string& program);
  /// After a failure it writes no more, so that the file remains a trace that was cut short.
  void append(std::string_view bytes);
  std::string read(uint64_t offset, size_t size) const;
  uint64_t size() const { return size_; }
  const std::string& failure() const { return failure_; }

  /// Puts it back if it was deleted, as systemd does in /dev/shm when its user logs out.
  void mend();
  void unlock() const;
  void remove() const;

private:
  Fd open_locked() const;

  std::string folder_;
  std::string path_;
  Fd file_;
  std::string early_;
  uint64_t size_ = 0;
  std::string failure_;
};

} // namespace tracer::recorder::remote
