#include "cmds/commands.h"

namespace tracer::cmds {

// Each is defined in the file or folder of its name.
cli::CommandInfo record_command();
cli::CommandInfo live_command();
cli::CommandInfo cargo_command(const cli::CommandInfo& record);
cli::CommandInfo replay_command();
cli::CommandInfo report_command();
cli::CommandInfo graph_command();
cli::CommandInfo tui_command();
cli::CommandInfo view_command();
cli::CommandInfo dump_command();
cli::CommandInfo script_command();
cli::CommandInfo info_command();
cli::CommandInfo doctor_command();
cli::CommandInfo on_command();
cli::CommandInfo off_command();
cli::CommandInfo snapshot_command();
cli::CommandInfo collect_command();

std::vector<cli::CommandInfo> all_commands() {
  // clang-format off
  return {
      record_command(),
      live_command(),
      cargo_command(record_command()),
      replay_command(),
      report_command(),
      graph_command(),
      tui_command(),
      view_command(),
      dump_command(),
      script_command(),
      info_command(),
      doctor_command(),
      on_command(),
      off_command(),
      snapshot_command(),
      collect_command(),
  };
  // clang-format on
}

} // namespace tracer::cmds
