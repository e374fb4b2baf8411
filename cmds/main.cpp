#include "cmds/cli/dispatch.h"
#include "cmds/commands.h"
#include "trace/version.h"
#include "utils/ample_stack.h"

int main(int argc, char** argv) {
  return tracer::with_ample_stack([&] {
    return tracer::cli::dispatch(tracer::cmds::all_commands(), tracer::version,
                                 {argv + (argc > 0 ? 1 : 0), argv + argc});
  });
}
