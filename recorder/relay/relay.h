// Runs on a board, and answers the desk: see remote/protocol.h.
#pragma once

#include "recorder/relay/program_streams.h"
#include "recorder/relay/shm_sender.h"
#include "recorder/system/target.h"

namespace tracer::recorder::remote {

class Relay {
public:
  Relay();

  /// Serves until the link closes. A program that still runs then gets SIGHUP, as from a terminal.
  void run();

private:
  void take_frame(const Frame& frame);
  void answer(FrameKind question, ByteReader& in);
  uint32_t prepare(const Launch& launch);
  void begin_update(const UpdateRequest& request);
  void send_update();
  void send_signal(const Signal& signal) const;

  LocalHost host_;
  LocalTarget target_{host_.memory(), [this] { program_streams_->adopt_in_child(); }};
  ShmSender sender_{host_};
  Link link_;
  Streams streams_{link_};
  std::optional<ProgramStreams> program_streams_;
  int pid_ = 0;
  std::optional<ExitStatus> status_;

  abi::Clock clock_ = abi::Clock::monotonic;
  std::optional<uint64_t> update_deadline_; ///< Set while the desk waits for one.
  uint32_t rings_at_update_ = 0;
};

} // namespace tracer::recorder::remote
