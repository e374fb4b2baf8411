// Runs on a board, and serves the desk: see remote/protocol.h.
#pragma once

#include "recorder/relay/board_recording.h"

namespace tracer::recorder::remote {

class Relay {
public:
  /// `login` is closed with the link, and ssh's session then ends.
  explicit Relay(Fd login);

  /// Serves until the link has closed, and any program has ended.
  void run();

private:
  void serve_desk();
  void take_frame(const Frame& frame);
  void answer(FrameKind question, Unpacker& in);
  uint32_t prepare(Launch launch);
  void record();
  void take_request(uint32_t pid, abi::Request request);
  void send_status();
  void leave_login();

  Fd login_;
  Link link_;
  Streams streams_{link_};
  std::optional<ProgramStreams> program_streams_;
  std::optional<Outlet> outlet_;
  std::unique_ptr<BoardRecording> recording_;
  bool has_started_ = false;
  std::optional<Ending> ending_; ///< Until the trace has gone ahead.
  Status status_;
  std::string sent_status_;
};

} // namespace tracer::recorder::remote
