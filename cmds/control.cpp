// `on`, `off` and `snapshot`, which steer a recording that is under way.
#include "cmds/cli/command.h"
#include "recorder/control/control_socket.h"

namespace tracer::cmds {
namespace {

template <abi::Request request>
class Control : public cli::Command {
  void declare(cli::Options& options) override {
    const auto parse = [this](const std::string& text) {
      pid_ = static_cast<uint32_t>(std::min<uint64_t>(parse_count(text), UINT32_MAX));
    };
    options.positional("PID", parse, true, "A traced process, or its recorder");
  }

  int run(const Display& /*display*/) override {
    recorder::send_request(pid_, request);
    return 0;
  }

  uint32_t pid_ = 0;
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
