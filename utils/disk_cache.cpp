// An entry is named by its key's digest. It holds a digest of that name and the contents, and then those.
#include "utils/disk_cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include <algorithm>
#include <memory>
#include <tuple>
#include <vector>

namespace tracer {
namespace {

constexpr size_t digest_size = sizeof(XXH128_canonical_t);

std::string entry_name(std::string_view key) {
  std::string name;
  for (const char byte : digest(as_bytes(key))) name += fmt::format("{:02x}", static_cast<uint8_t>(byte));
  return name;
}

/// Also that of one which is being written.
bool is_entry_name(std::string_view name) {
  return name.substr(0, name.find('.')).size() == 2 * digest_size &&
         name.find_first_not_of("0123456789abcdef.") == std::string_view::npos;
}

std::string seal_of(const std::string& name, std::string_view contents) {
  return digest(as_bytes(name + digest(as_bytes(contents))));
}

bool is_private(int file, struct stat& status) {
  return fstat(file, &status) == 0 && status.st_uid == geteuid() &&
         (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

/// Also up to `levels` folders above it. The one above those must be ours, or everyone's as /tmp is.
void make_own_folder(const std::string& path, int levels) {
  const size_t slash = path.rfind('/');
  const std::string parent = slash == std::string::npos ? "." : path.substr(0, std::max<size_t>(slash, 1));
  if (levels > 0 && access(parent.c_str(), F_OK) != 0) make_own_folder(parent, levels - 1);
  struct stat status = {};
  if (stat(parent.c_str(), &status) == 0 && (status.st_uid == geteuid() || status.st_mode & S_ISVTX))
    mkdir(path.c_str(), 0700);
}

} // namespace

std::string digest(Bytes bytes) {
  XXH128_canonical_t canonical;
  XXH128_canonicalFromHash(&canonical, XXH3_128bits(bytes.data(), bytes.size()));
  return std::string(as_text(canonical.digest));
}

std::string DiskCache::usual_folder(std::string_view name) {
  if (const char* own = getenv("TRACER_CACHE")) return *own ? fmt::format("{}/{}", own, name) : "";
  if (const char* cache = getenv("XDG_CACHE_HOME"); cache && *cache == '/')
    return fmt::format("{}/tracer/{}", cache, name);
  const char* home = getenv("HOME");
  return home && *home == '/' && access(home, F_OK) == 0 ? fmt::format("{}/.cache/tracer/{}", home, name)
                                                         : "";
}

Fd DiskCache::open_folder() const {
  Fd folder = try_open_file(path_, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
  struct stat status = {};
  return folder && is_private(folder.get(), status) ? std::move(folder) : Fd();
}

std::optional<std::string> DiskCache::find(std::string_view key) const {
  const std::string name = entry_name(key);
  const Fd folder = open_folder();
  const Fd file(folder ? openat(folder.get(), name.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC)
                       : -1);
  struct stat status = {};
  if (!file || !is_private(file.get(), status) || !S_ISREG(status.st_mode)) return std::nullopt;
  const auto size = static_cast<uint64_t>(status.st_size);
  if (size < digest_size || size > capacity_) return std::nullopt;

  const auto fill = [&](std::string& text) {
    return read(file.get(), text.data(), text.size()) == std::ssize(text);
  };
  std::string seal(digest_size, 0);
  std::string contents(static_cast<size_t>(size - digest_size), 0);
  if (!fill(seal) || !fill(contents) || seal != seal_of(name, contents)) return std::nullopt;
  futimens(file.get(), nullptr);
  return contents;
}

void DiskCache::keep(std::string_view key, std::string_view contents) const {
  const uint64_t size = digest_size + contents.size();
  rlimit file_size{};
  if (path_.empty() || size > capacity_ / 2 || getrlimit(RLIMIT_FSIZE, &file_size) != 0 ||
      size > file_size.rlim_cur)
    return;
  make_own_folder(path_, 2);
  const Fd folder = open_folder();
  if (!folder) return;
  make_room(folder.get(), size);

  const std::string name = entry_name(key);
  const std::string draft = fmt::format("{}.{}", name, getpid());
  const Fd file(openat(folder.get(), draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (!file) return;
  if (write_fully(file.get(), seal_of(name, contents)) != 0 || write_fully(file.get(), contents) != 0 ||
      renameat(folder.get(), draft.c_str(), folder.get(), name.c_str()) != 0)
    unlinkat(folder.get(), draft.c_str(), 0);
}

void DiskCache::make_room(int folder, uint64_t size) const {
  constexpr size_t most_entries = 512;
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(opendir(path_.c_str()), closedir);
  std::vector<std::tuple<int64_t, int64_t, uint64_t, std::string>> entries;
  while (const dirent* entry = listing ? readdir(listing.get()) : nullptr) {
    struct stat status = {};
    if (is_entry_name(entry->d_name) && fstatat(folder, entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0)
      entries.emplace_back(status.st_mtim.tv_sec, status.st_mtim.tv_nsec, status.st_size, entry->d_name);
  }
  std::ranges::sort(entries, std::greater());
  size_t count = 1;
  for (const auto& [seconds, nanoseconds, bytes, name] : entries)
    if ((size += bytes) > capacity_ || ++count > most_entries) unlinkat(folder, name.c_str(), 0);
}

} // namespace tracer
