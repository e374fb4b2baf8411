#include "trace/uftrace/tasks.h"

#include "utils/error.h"
#include "utils/text.h"

namespace tracer::trace::uftrace {
namespace {

/// Lines look like `DLOP timestamp=1.500000000 tid=7 sid=89ef base=7f29000 libname="./libp.so"`.
std::string_view field(std::string_view line, std::string_view key) {
  const size_t start = line.find(fmt::format(" {}=", key));
  if (start == std::string_view::npos) return {};
  std::string_view value = line.substr(start + key.size() + 2);
  return value.starts_with('"') ? value.substr(1, value.rfind('"') - 1) : take_until(value, ' ');
}

uint32_t id_field(std::string_view line, std::string_view key) {
  return static_cast<uint32_t>(leading_number(field(line, key)).value_or(0));
}

} // namespace

uint64_t parse_seconds(std::string_view text) {
  constexpr std::string_view digits = "0123456789";
  const uint64_t seconds = leading_number(text).value_or(0);
  text.remove_prefix(std::min(text.find_first_not_of(digits), text.size()));
  std::string fraction(text.starts_with('.') ? text.substr(1, text.find_first_not_of(digits, 1) - 1) : "");
  fraction.resize(9, '0');
  return seconds * 1'000'000'000 + leading_number(fraction).value_or(0);
}

const Mapping* Image::find(uint64_t address, uint64_t time) const {
  // An address may be used again after dlclose. A library's constructors may run before it is listed.
  const Mapping* found = nullptr;
  for (const Mapping& mapping : mappings)
    if (address - mapping.start < mapping.size && (!found || mapping.opened_at <= time)) found = &mapping;
  return found;
}

Tasks::Tasks(const Folder& folder) : folder_(folder) {
  const std::string text = folder.text("task.txt");
  for (std::string_view rest = text; !rest.empty();) read_line(take_until(rest, '\n'));
  if (tasks_.empty())
    fail("{}/task.txt is missing or names no thread, so uftrace recorded nothing; record the program again",
         folder.path());
}

void Tasks::read_line(std::string_view line) {
  const uint64_t time = parse_seconds(field(line, "timestamp"));
  const uint32_t pid = id_field(line, "pid");
  if (start_time_ == 0) start_time_ = time;
  if (line.starts_with("SESS ")) {
    add_image(line, pid, time);
  } else if (line.starts_with("TASK ")) {
    add_task(id_field(line, "tid"), pid);
  } else if (line.starts_with("FORK ")) {
    const auto parent = processes_.find(id_field(line, "ppid"));
    if (parent == processes_.end()) return;
    processes_.try_emplace(pid, Process{parent->first, time, {{0, &parent->second.image_at(time)}}});
    add_task(pid, pid);
  } else if (line.starts_with("DLOP ")) {
    const auto image = images_.find(field(line, "sid"));
    if (image == images_.end()) return;
    const SymbolTable& library = module(field(line, "libname"), "");
    const uint64_t base = leading_number(field(line, "base"), 16).value_or(0);
    image->second.mappings.push_back({base, library.end(), &library, std::max<uint64_t>(time, 1)});
  }
}

/// A map is like /proc/PID/maps, with one line for each module, and ` build-id:ID` after its path.
void Tasks::add_image(std::string_view line, uint32_t pid, uint64_t time) {
  constexpr std::string_view build_id_mark = " build-id:";
  const auto [entry, is_new] = images_.try_emplace(std::string(field(line, "sid")));
  Image& image = entry->second;
  auto& images = processes_[pid].images;
  images.try_emplace(images.empty() ? 0 : time, &image);
  if (!is_new) return;

  image.program = field(line, "exename");
  const std::string map = folder_.text(fmt::format("sid-{}.map", entry->first));
  for (std::string_view rest = map; !rest.empty();) {
    std::string_view entry_text = take_until(rest, '\n');
    const auto start = leading_number(take_until(entry_text, '-'), 16);
    const auto end = leading_number(entry_text, 16);
    const size_t path_start = entry_text.find('/');
    if (!start || !end || *end < *start || path_start == std::string_view::npos) continue;
    const std::string_view named = entry_text.substr(path_start);
    const std::string_view path = named.substr(0, named.rfind(build_id_mark));
    const std::string_view build_id =
        named.substr(std::min(named.size(), path.size() + build_id_mark.size()));
    image.mappings.push_back({*start, *end - *start, &module(path, build_id)});
  }
}

void Tasks::add_task(uint32_t tid, uint32_t pid) {
  if (processes_.contains(pid) && tids_.insert(tid).second) tasks_.push_back({tid, pid});
}

const SymbolTable& Tasks::module(std::string_view path, std::string_view build_id) {
  const std::pair<std::string, std::string> key(file_name(path), build_id);
  return modules_.try_emplace(key, folder_, std::string(path), key.second).first->second;
}

} // namespace tracer::trace::uftrace
