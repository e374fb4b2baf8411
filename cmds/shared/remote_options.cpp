#include "cmds/shared/remote_options.h"

namespace tracer::cmds {

void declare_remote_options(cli::Options& options, recorder::RemoteOptions& remote) {
  const auto set_host = [&remote](const std::string& host) {
    if (host.empty() || host.starts_with('-'))
      fail("'{}' is no host. Give it as ssh takes it, such as pi@board", host);
    remote.host = host;
  };
  const auto add_variable = [&remote](const std::string& variable) {
    if (variable.starts_with('=') || variable.find('=') == std::string::npos)
      fail("'{}' is not NAME=VALUE", variable);
    remote.variables.push_back(variable);
  };
  options.section("Boards");
  options.value("--remote", "[USER@]HOST", set_host,
                "Run on this board, over ssh. A PROGRAM like :PATH is there already");
  options.value("--ssh", "COMMAND", remote.ssh, "Log in with this command instead of ssh");
  options.value("--remote-dir", "DIR", remote.folder, "Keep the copies in this folder of the board");
  options.value("--remote-env", "NAME=VALUE", add_variable, "Set a variable for the program on the board");
}

void check_remote_options(const recorder::RemoteOptions& remote) {
  if (remote.host.empty() && !(remote.ssh.empty() && remote.folder.empty() && remote.variables.empty()))
    fail("--ssh, --remote-dir and --remote-env need a board. Name it with --remote");
}

} // namespace tracer::cmds
