#include "cmds/cli/dispatch.h"
#include "cmds/commands.h"
#include "trace/version.h"

int main(int argc, char** argv) {
  return tracer::cli::dispatch(tracer::cmds::all_commands(), tracer::version,
                               {argv + (argc > 0 ? 1 : 0), argv + argc});
}
