// The desk's copy of a board's shared memory. It stands still between updates. A ring on the board gets its
// room back only when the copy has been read, so no more than a ring is ever on its way.
#pragma once

#include "recorder/remote/header_diff.h"
#include "recorder/remote/word_codec.h"

#include <map>

namespace tracer::recorder::remote {

class ShmReplica : public SharedMemory {
public:
  ShmReplica();

  void release(uint32_t number) override;

protected:
  /// Adds what the recorder has written since the last time.
  void take_changes(UpdateRequest& request);
  void apply(const Update& update);

private:
  struct Copy {
    HeaderDiff header;
    WordCodec words;
  };

  void apply(const SlotChange& change);

  HeaderDiff session_header_{session()};
  std::map<uint32_t, Copy> copies_; ///< By slot.
  std::vector<uint32_t> released_;
};

} // namespace tracer::recorder::remote
