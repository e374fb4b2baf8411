// A board that we are logged in to, with our relay running on it.
#pragma once

#include "recorder/remote/board_shell.h"
#include "recorder/remote/streams.h"
#include "utils/error.h"

namespace tracer::recorder::remote {

class LinkLost : public Error {
  using Error::Error;
};

class Board {
public:
  /// Copies over the relay, the runtimes, and `program` if there is one. Fails with the cause and the cure.
  Board(RemoteOptions options, const std::string& program);

  const RemoteOptions& options() const { return options_; }
  const BoardFacts& facts() const { return facts_; }
  const HostFacts& host_facts() const { return host_facts_; }
  int session_id() const { return session_id_; }
  /// Where the copy of `program` is.
  const std::string& program_path() const { return program_path_; }
  /// Empty if the board can't run such code, or we have no runtime for it.
  std::string runtime_path(binary::Machine machine) const;
  /// The file on the desk that this one was copied from, or nothing.
  std::string original_of(const std::string& path) const;

  Streams& streams() { return streams_; }

  template <typename... Values>
  void tell(FrameKind kind, const Values&... values) {
    link_.send(kind, values...);
  }

  /// Keeps the streams flowing while it waits. Throws the relay's error, or `LinkLost`.
  template <typename Reply = void, typename... Values>
  Reply ask(FrameKind kind, const Values&... values) {
    tell(kind, values...);
    const Frame reply = await_reply();
    ByteReader in = reply.reader();
    if constexpr (!std::is_void_v<Reply>) return take<Reply>(in);
  }

  /// Logs out, and throws `LinkLost`.
  [[noreturn]] void disconnect(std::string_view cause);
  void log_out() { ssh_.close(); }

private:
  Link start_relay(const std::string& program);
  Frame await_reply();
  std::optional<Frame> next_reply();

  RemoteOptions options_;
  Ssh ssh_{options_};
  BoardFacts facts_;
  std::map<binary::Machine, std::string> runtimes_;
  std::map<std::string, std::string> originals_;
  std::string program_path_;
  Link link_;
  Streams streams_{link_};
  HostFacts host_facts_;
  int session_id_ = 0;
};

} // namespace tracer::recorder::remote
