#include "utils/path_search.h"

#include "utils/text.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>

namespace tracer {
namespace {

std::optional<std::string> if_executable(std::string path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode) || access(path.c_str(), X_OK) != 0)
    return std::nullopt;
  return path;
}

} // namespace

std::optional<std::string> find_in_path(std::string_view name) {
  if (name.find('/') != std::string_view::npos) return if_executable(std::string(name));
  const char* folders = std::getenv("PATH");
  for (const auto folder : split(folders ? folders : "/usr/local/bin:/usr/bin:/bin", ':')) {
    if (auto path = if_executable(std::string(folder.empty() ? "." : folder).append("/").append(name)))
      return path;
  }
  return std::nullopt;
}

} // namespace tracer
