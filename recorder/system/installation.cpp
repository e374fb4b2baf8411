#include "recorder/system/installation.h"

#include "utils/error.h"
#include "utils/file.h"

#include <unistd.h>

#include <climits>
#include <cstdlib>

namespace tracer::recorder {
namespace {

std::string folder_of(const std::string& path) { return path.substr(0, path.rfind('/')); }

} // namespace

std::string own_executable() {
  char path[PATH_MAX];
  if (!realpath("/proc/self/exe", path))
    fail("cannot find tracer's own files: /proc/self/exe: {}. Is /proc mounted?", errno_text(errno));
  return path;
}

std::string own_library_folder() {
  const std::string folder = folder_of(own_executable());
  std::string in_build = folder + "/lib/tracer";
  return access(in_build.c_str(), F_OK) == 0 ? in_build : folder_of(folder) + "/lib/tracer";
}

} // namespace tracer::recorder
