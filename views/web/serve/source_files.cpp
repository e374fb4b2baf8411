#include "views/web/serve/source_files.h"

#include "utils/error.h"
#include "utils/file.h"
#include "utils/text.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <cstdlib>

namespace tracer::views::web {
namespace {

constexpr int largest_source_mb = 16;
constexpr std::string_view source_endings =
    "c h cc hh cp cpp hpp cxx hxx c++ h++ cppm ixx inl ipp tcc tpp cu cuh "
    "m mm rs go d zig s f for f77 f90 f95 f03 f08 y yy l ll";

/// Empty if it leads nowhere, with the cause in errno.
std::string without_links(const std::string& path) {
  char resolved[PATH_MAX];
  return realpath(path.c_str(), resolved) ? resolved : "";
}

bool has_source_ending(std::string_view path) {
  const std::string_view name = file_name(path);
  const size_t dot = name.rfind('.');
  return dot != std::string_view::npos &&
         std::ranges::count(split(source_endings, ' '), lowercase(name.substr(dot + 1))) > 0;
}

} // namespace

SourceFiles::SourceFiles(const std::vector<std::string>& folders) {
  for (const std::string& folder : folders) {
    const std::string resolved = without_links(folder + "/");
    if (resolved.empty()) fail("--source-dir: cannot use {}: {}", folder, errno_text(errno));
    folders_.push_back(resolved.ends_with('/') ? resolved : resolved + "/");
  }
}

SourceFile SourceFiles::read(const std::string& path) const {
  const std::string resolved = without_links(path);
  if (resolved.empty()) fail("Cannot find {}: {}.", path, errno_text(errno));
  const auto holds_it = [&](const std::string& folder) {
    return resolved.starts_with(folder) && resolved.find("/.", folder.size() - 1) == std::string::npos;
  };
  if (!has_source_ending(resolved))
    fail("{} isn't shown, since its name isn't that of a source file.", resolved);
  if (std::ranges::none_of(folders_, holds_it))
    fail("{} isn't shown, since it is hidden or outside the current folder. `--source-dir DIR` allows a "
         "folder.",
         resolved);
  if (!is_regular_file(resolved)) fail("{} is not a regular file.", resolved);

  const Fd file = open_file(resolved, O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
  struct stat status = {};
  if (fstat(file.get(), &status) != 0 || status.st_size > largest_source_mb << 20)
    fail("{} isn't shown, since it has over {} MB.", resolved, largest_source_mb);
  constexpr uint64_t second = 1'000'000'000;
  return {read_to_end(file.get(), resolved), static_cast<uint64_t>(status.st_mtim.tv_sec) * second +
                                                 static_cast<uint64_t>(status.st_mtim.tv_nsec)};
}

} // namespace tracer::views::web
