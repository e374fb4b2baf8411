#include "cmds/cli/dispatch.h"
#include "cmds/commands.h"

int main(int argc, char** argv) {
  return tracer::cli::dispatch(tracer::cmds::all_commands(), {argv + (argc > 0 ? 1 : 0), argv + argc});
}
