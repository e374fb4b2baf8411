#include "cmds/shared/export_file.h"

#include "cmds/cli/command.h"

#include <fcntl.h>
#include <sys/stat.h>

namespace tracer::cmds {

void refuse_to_overwrite(const std::string& trace_path, const std::string& output_path) {
  struct stat trace = {};
  struct stat output = {};
  if (stat(trace_path.c_str(), &trace) == 0 && stat(output_path.c_str(), &output) == 0 &&
      trace.st_dev == output.st_dev && trace.st_ino == output.st_ino)
    throw cli::UsageError(fmt::format("-o: {} is the trace itself; choose another name", output_path));
}

Fd create_export(const std::string& trace_path, const std::string& output_path) {
  struct stat trace = {};
  const bool is_private = stat(trace_path.c_str(), &trace) == 0 && (trace.st_mode & (S_IRGRP | S_IROTH)) == 0;
  return open_file(output_path, O_WRONLY | O_CREAT | O_TRUNC, is_private ? 0600 : 0666);
}

} // namespace tracer::cmds
