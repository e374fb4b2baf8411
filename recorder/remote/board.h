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
  KeptPlace kept_place() const { return {facts_.folder, !options_.folder.empty()}; }
  /// Where the copy of `program` is.
  const std::string& program_path() const { return program_path_; }
  /// Empty if the board can't run such code, or we have no runtime for it.
  std::string runtime_path(binary::Machine machine) const;
  /// Where the copy of one of our files is, or nothing.
  std::string copy_of(const std::string& own_path) const;
  /// The file on the desk that this one was copied from, or nothing.
  std::string original_of(const std::string& path) const;

  Streams& streams() { return streams_; }

  template <typename... Values>
  void tell(FrameKind kind, const Values&... values) {
    link_.send(kind, values...);
  }

  /// Writes what it can of that now, and not at the next `pump`.
  void flush() { link_.flush(); }

  /// Keeps the streams flowing while it waits. Throws the relay's error, or `LinkLost`.
  template <typename Result = void, typename... Values>
  Result ask(FrameKind kind, const Values&... values) {
    tell(kind, values...);
    const Frame reply = await_reply();
    if constexpr (!std::is_void_v<Result>) return unpack<Result>(reply.payload);
  }

  /// Keeps the streams flowing, and waits a moment for more. Throws `LinkLost` if the link is closed, or if a
  /// frame `is_due` and none has come for long.
  void pump(bool is_due);
  /// The next of the frames that the relay sends by itself.
  std::optional<Frame> take_news();

  /// Logs out, and throws `LinkLost`.
  [[noreturn]] void disconnect(std::string_view cause);
  void log_out() { ssh_.close(); }

private:
  Link start_relay(const std::string& program);
  Frame await_reply();
  bool take_frames();

  RemoteOptions options_;
  Ssh ssh_{options_};
  BoardFacts facts_;
  std::map<std::string, std::string> copies_;
  std::map<std::string, std::string> originals_;
  std::string program_path_;
  Link link_;
  Streams streams_{link_};
  HostFacts host_facts_;
  std::deque<Frame> news_;
  uint64_t silence_ = 0; ///< For how long a frame has been due.
  std::string failure_;
};

} // namespace tracer::recorder::remote
