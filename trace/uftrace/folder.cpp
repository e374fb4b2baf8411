#include "trace/uftrace/folder.h"

#include "utils/error.h"
#include "utils/file.h"
#include "utils/units.h"

#include <cerrno>
#include <dirent.h>
#include <sys/stat.h>

namespace tracer::trace::uftrace {
namespace {

constexpr uint64_t max_text_size = 1 << 30;

struct InfoHeader {
  char magic[8];
  uint32_t version;
  uint16_t size;
  uint8_t byte_order; ///< This and the next are as in ELF.
  uint8_t word_class;
  uint64_t features;
  uint64_t facts;
  uint64_t max_stack;
};

} // namespace

Folder::Folder(std::string path) : path_(std::move(path)) {
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(opendir(path_.c_str()), closedir);
  if (!listing) fail("can't open {}: {}", path_, errno_text(errno));
  while (const dirent* entry = readdir(listing.get())) {
    struct stat status = {};
    if (fstatat(dirfd(listing.get()), entry->d_name, &status, 0) == 0 && S_ISREG(status.st_mode))
      sizes_[entry->d_name] = static_cast<uint64_t>(status.st_size);
  }
  read_info();
}

void Folder::read_info() {
  constexpr uint32_t known_version = 4;
  constexpr uint64_t relative_symbols = 1 << 5;
  const std::string info = text("info");
  if (info.size() < sizeof(InfoHeader) || !info.starts_with("Ftrace!"))
    fail("{} is a folder, but has no valid `info` file as uftrace's do; name a trace's file or a "
         "uftrace.data folder with -d",
         path_);
  const auto header = ByteReader(as_bytes(info)).read<InfoHeader>();
  if (header.byte_order != 1) fail("{} is from a big-endian machine; read it with uftrace", path_);
  if (header.version != known_version || !(header.features & relative_symbols))
    fail("{} is in a variant of uftrace's format (version {}) that tracer can't read; read it with the "
         "uftrace that wrote it",
         path_, header.version);
  word_size_ = header.word_class == 1 ? 4 : 8;
  facts_ = info.substr(sizeof header);
}

uint64_t Folder::size() const {
  uint64_t total = 0;
  for (const auto& [name, size] : sizes_) total += size;
  return total;
}

std::vector<std::string> Folder::find(std::string_view prefix) const {
  std::vector<std::string> names;
  for (auto file = sizes_.lower_bound(std::string(prefix));
       file != sizes_.end() && file->first.starts_with(prefix); ++file)
    if (file->second > 0) names.push_back(file->first);
  return names;
}

std::unique_ptr<Input> Folder::open(const std::string& name) const {
  return sizes_.contains(name) ? file_input(path_ + "/" + name) : memory_input("");
}

std::string Folder::text(const std::string& name) const {
  const auto input = open(name);
  if (input->size() > max_text_size)
    fail("{}/{} is over the limit of {}, so it must be damaged", path_, name, format_size(max_text_size));
  return input->read(0, max_text_size);
}

std::string_view Folder::fact(std::string_view key) const {
  for (std::string_view rest = facts_; !rest.empty();) {
    const std::string_view line = take_until(rest, '\n');
    const bool only_counts_lines = line.find(":lines=") == line.find(':');
    if (line.starts_with(key) && !only_counts_lines) return line.substr(key.size());
  }
  return {};
}

} // namespace tracer::trace::uftrace
