#include "recorder/session/part_files.h"

#include "utils/error.h"
#include "utils/file.h"
#include "utils/units.h"

#include <unistd.h>

#include <charconv>
#include <filesystem>

namespace tracer::recorder {
namespace {

/// The inode alone won't do: a new file often gets that of one that was just deleted.
bool is_unchanged(const struct stat& then, const struct stat& now) {
  const auto identity = [](const struct stat& file) {
    return std::tuple(file.st_dev, file.st_ino, file.st_size, file.st_mtim.tv_sec, file.st_mtim.tv_nsec);
  };
  return identity(then) == identity(now);
}

/// False if the name is taken.
bool add_name(const std::string& path, const std::string& name) {
  if (link(path.c_str(), name.c_str()) == 0) return true;
  if (struct stat status = {}; lstat(name.c_str(), &status) == 0) return false;
  if (rename(path.c_str(), name.c_str()) == 0) return true; // FAT has no links.
  fail("{} can't be moved to {}: {}. Name another place with -d", path, name, errno_text(errno));
}

} // namespace

PartFiles::PartFiles(std::string path, uint64_t most_kept)
    : stem_(std::move(path) + "."), most_kept_(most_kept) {
  const std::filesystem::path stem = std::filesystem::absolute(stem_);
  const std::string prefix = stem.filename();
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator(stem.parent_path(), error)) {
    const std::string name = entry.path().filename();
    const char* end = name.data() + name.size();
    if (uint32_t number = 0;
        name.starts_with(prefix) && std::from_chars(name.data() + prefix.size(), end, number).ptr == end)
      last_number_ = std::max<uint64_t>(last_number_, number);
  }
}

void PartFiles::add(const std::string& path) {
  Part part = {};
  lstat(path.c_str(), &part.status);
  do part.name = stem_ + std::to_string(++last_number_);
  while (!add_name(path, part.name));
  kept_.push_back(std::move(part));
  added_++;
}

void PartFiles::prune() {
  for (; kept_.size() > most_kept_; kept_.pop_front()) {
    const auto& [name, then] = kept_.front();
    if (struct stat now = {}; lstat(name.c_str(), &now) == 0 && is_unchanged(then, now)) unlink(name.c_str());
  }
}

std::string PartFiles::summary() const {
  if (added_ == 0) return "";
  std::string text = fmt::format("the recording is split into {}", format_count(added_ + 1, "part"));
  if (kept_.size() == 1) text += fmt::format("; the one before the last is {}", kept_.front().name);
  if (kept_.size() > 1)
    text += fmt::format("; those before the last are {} to {}", kept_.front().name, kept_.back().name);
  if (added_ > kept_.size())
    text += fmt::format("; --keep-last dropped {}", format_count(added_ - kept_.size()));
  return text;
}

} // namespace tracer::recorder
