// `on`, `off` and `snapshot`, which steer a recording that is under way.
#include "cmds/cli/command.h"
#include "cmds/shared/record_options.h"
#include "recorder/control/control_socket.h"
#include "recorder/remote/kept_recordings.h"

namespace tracer::cmds {
namespace {

template <abi::Request request>
class Control : public cli::Command {
  void declare(cli::Options& options) override {
    const auto parse = [this](const std::string& text) { pid_ = parse_pid(text); };
    options.positional("PID", parse, false, "A traced process, or its recorder");
    declare_board_options(options, remote_,
                          "The recording is on this board. If it is the only one, it needs no PID");
  }

  int run(const Display& /*display*/) override {
    check_remote_options(remote_);
    if (remote_.host.empty()) {
      if (!pid_) throw cli::UsageError("PID is missing");
      recorder::send_request(*pid_, request);
      return 0;
    }
    recorder::remote::Board board(remote_, "");
    recorder::remote::send_request(board, pid_.value_or(0), request);
    return 0;
  }

  std::optional<uint32_t> pid_;
  recorder::RemoteOptions remote_;
};

} // namespace

cli::CommandInfo on_command() {
  return {.name = "on",
          .summary = "Switch tracing on in a running recording",
          .create = cli::create<Control<abi::Request::on>>,
          .examples = "tracer on $(pidof server)"};
}

cli::CommandInfo off_command() {
  return {.name = "off",
          .summary = "Switch tracing off in a running recording",
          .create = cli::create<Control<abi::Request::off>>,
          .examples = "tracer off $(pidof server)"};
}

cli::CommandInfo snapshot_command() {
  return {.name = "snapshot",
          .summary = "Write out what a flight recorder holds",
          .create = cli::create<Control<abi::Request::snapshot>>,
          .examples = "tracer snapshot $(pidof server)"};
}

} // namespace tracer::cmds
