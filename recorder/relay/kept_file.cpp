#include "recorder/relay/kept_file.h"

#include "recorder/relay/files.h"
#include "utils/error.h"
#include "utils/terminal.h"
#include "utils/text.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <cinttypes>

namespace tracer::recorder::remote {
namespace {

constexpr uint64_t largest_usual_trace = 32 << 20;

bool is_in_ram(const std::string& folder) {
  struct statfs system = {};
  if (statfs(folder.c_str(), &system) != 0) return false;
  const auto type = static_cast<uint32_t>(system.f_type);
  return type == TMPFS_MAGIC || type == RAMFS_MAGIC;
}

bool is_private(const std::string& folder) {
  struct stat status = {};
  return lstat(folder.c_str(), &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
         !(status.st_mode & (S_IRWXG | S_IRWXO));
}

/// Those that may have a subfolder of traces, the best first.
std::vector<std::string> possible_folders(const KeptPlace& place) {
  std::vector<std::string> folders;
  if (place.is_chosen || is_in_ram(place.cache)) folders.push_back(place.cache);
  for (const char* parent : {"/tmp", "/dev/shm", "/run"})
    if (std::string folder = fmt::format("{}/tracer-{}", parent, geteuid());
        !place.is_chosen && folder != place.cache && is_in_ram(parent))
      folders.push_back(std::move(folder));
  return folders;
}

std::string traces_in(const std::string& folder) { return folder + "/kept"; }

bool make_private(const std::string& folder) {
  for (const std::string& path : {folder, traces_in(folder)})
    if (mkdir(path.c_str(), S_IRWXU); !is_private(path)) return false;
  return true;
}

/// By their serial numbers. A file's name is SERIAL-TOKEN-RECORDER-PID-PROGRAM.
std::map<uint32_t, KeptTrace> read_folder(const std::string& parent) {
  std::map<uint32_t, KeptTrace> traces;
  const std::string folder = traces_in(parent);
  DIR* entries = is_private(parent) && is_private(folder) ? opendir(folder.c_str()) : nullptr;
  if (!entries) return traces;
  while (const dirent* entry = readdir(entries)) {
    KeptTrace kept;
    uint32_t serial = 0;
    int name_start = 0;
    // NOLINTNEXTLINE(cert-err34-c): only we write there.
    sscanf(entry->d_name, "%u-%" SCNx64 "-%u-%u-%n", &serial, &kept.token, &kept.recorder, &kept.pid,
           &name_start);
    kept.path = folder + '/' + entry->d_name;
    const Fd file = name_start ? try_open_file(kept.path, O_RDONLY) : Fd();
    struct stat status = {};
    if (!file || fstat(file.get(), &status) != 0) continue;
    kept.program = entry->d_name + name_start;
    kept.size = status.st_size;
    if (flock(file.get(), LOCK_SH | LOCK_NB) == 0) kept.recorder = 0;
    while (traces.contains(serial)) serial++; // Two have started at once.
    traces[serial] = std::move(kept);
  }
  closedir(entries);
  return traces;
}

/// The newest that has ended stays, whatever its size.
void remove_old_traces(const std::string& folder, uint64_t room) {
  constexpr uint32_t most_ended = 16;
  const std::map<uint32_t, KeptTrace> traces = read_folder(folder);
  uint32_t count = 0;
  uint64_t size = 0;
  for (auto entry = traces.rbegin(); entry != traces.rend(); ++entry) {
    const KeptTrace& kept = entry->second;
    if (kept.recorder) continue;
    size += kept.size;
    if (++count > 1 && (count > most_ended || size > room) && unlink(kept.path.c_str()) == 0)
      note("the board's old trace of {}, process {}, has made room for this one", kept.program, kept.pid);
  }
}

} // namespace

std::vector<KeptTrace> list_kept_traces(const KeptPlace& place) {
  std::vector<KeptTrace> all;
  const std::vector<std::string> folders = possible_folders(place);
  for (auto folder = folders.rbegin(); folder != folders.rend(); ++folder)
    for (auto& [serial, kept] : read_folder(*folder)) all.push_back(std::move(kept));
  return all;
}

KeptFile::KeptFile(const KeptPlace& place) {
  const std::vector<std::string> folders = possible_folders(place);
  const auto fit = std::ranges::find_if(folders, make_private);
  if (fit == folders.end() && place.is_chosen)
    fail("{} isn't private, so no trace is kept there. Name another folder with --remote-dir", place.cache);
  if (fit == folders.end())
    fail("there is no private folder in RAM to keep the trace in. Mount a tmpfs on /dev/shm, or name any "
         "folder with --remote-dir");
  folder_ = *fit;
  remove_old_traces(folder_, 2 * usual_limit());
}

uint64_t KeptFile::usual_limit() const {
  struct statfs system = {};
  if (statfs(folder_.c_str(), &system) != 0 || system.f_blocks == 0) return largest_usual_trace;
  return std::min<uint64_t>(largest_usual_trace, system.f_blocks * system.f_bsize / 8);
}

Fd KeptFile::open_locked() const {
  Fd file = try_open_file(path_, O_RDWR | O_CREAT | O_EXCL, S_IRUSR | S_IWUSR);
  if (file) flock(file.get(), LOCK_EX);
  return file;
}

void KeptFile::create(uint64_t token, uint32_t pid, const std::string& program) {
  constexpr size_t longest_name = 128;
  const std::map<uint32_t, KeptTrace> others = read_folder(folder_);
  path_ =
      fmt::format("{}/{}-{:x}-{}-{}-{}", traces_in(folder_), others.empty() ? 1 : others.rbegin()->first + 1,
                  token, getpid(), pid, file_name(program).substr(0, longest_name));
  file_ = open_locked();
  if (!file_)
    fail("{} can't be written: {}. Name another folder with --remote-dir", path_, errno_text(errno));
  append(std::exchange(early_, {}));
}

void KeptFile::append(std::string_view bytes) {
  if (!failure_.empty()) return;
  if (!file_)
    early_ += bytes;
  else if (const int error = write_fully(file_.get(), bytes))
    failure_ = fmt::format("the board's {} can't be written: {}", path_, errno_text(error));
  else
    size_ += bytes.size();
}

std::string KeptFile::read(uint64_t offset, size_t size) const { return read_piece(file_, offset, size); }

void KeptFile::mend() {
  struct stat status = {};
  if (fstat(file_.get(), &status) != 0 || status.st_nlink > 0 || !make_private(folder_)) return;
  Fd copy = open_locked();
  for (uint64_t offset = 0; copy && offset < size_; offset += file_piece_size)
    if (write_fully(copy.get(), read(offset, file_piece_size)) != 0) return remove();
  if (copy) file_ = std::move(copy);
}

void KeptFile::unlock() const { flock(file_.get(), LOCK_UN); }

void KeptFile::remove() const { unlink(path_.c_str()); }

} // namespace tracer::recorder::remote
