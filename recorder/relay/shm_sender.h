// The board's side of remote/shm_replica.h.
#pragma once

#include "recorder/remote/header_diff.h"
#include "recorder/remote/word_codec.h"

#include <map>

namespace tracer::recorder::remote {

class ShmSender {
public:
  explicit ShmSender(Host& host) : host_(host) {}

  void apply(const UpdateRequest& request);

  /// Asks the kernel only now and then, unless `at_once` or a slot is wanted.
  ExitCheck check_exits(bool at_once);
  /// Adds what the processes have written since the last time.
  void take_changes(Update& update);

private:
  struct Watched {
    uint32_t owner;
    HeaderDiff header;
    WordCodec words = {};
    bool has_exited = false;
    bool is_zombie = false;
    uint64_t next_naming = 0;
  };

  /// Returns whether there were any.
  bool watch_new_slots();
  void take_channel(uint32_t number, Watched& watched, Update& update);
  void take_ring(uint32_t number, Watched& watched, Update& update);

  Host& host_;
  SharedMemory& memory_ = host_.memory();
  HeaderDiff session_header_{memory_.session()};
  std::map<uint32_t, Watched> watched_; ///< By slot.
  uint64_t last_exit_check_ = 0;
};

} // namespace tracer::recorder::remote
