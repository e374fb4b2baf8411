// libtraceevent may crash or loop on a damaged page or format. So a child process runs it, and passes plain
// records on through a temporary file.
#include "trace/uftrace/kernel_files.h"

#include "trace/format.h"
#include "trace/kernel_pages.h"
#include "trace/uftrace/window.h"
#include "utils/error.h"
#include "utils/file.h"

#include <sys/prctl.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

namespace tracer::trace::uftrace {
namespace {

/// An event's is followed by its name, a newline, and its fields.
struct PassedRecord {
  enum class Type : uint32_t { entry, exit, event, unknown, loss, end };

  uint64_t time = 0;
  uint64_t number = 0; ///< The function's address, the size of the event's text, or how many were lost.
  uint32_t tid = 0;
  int32_t depth = 0;
  Type type = Type::end;
};

/// kernel_header has lines of `KEY: VALUE`. `TRACEFS: PATH: SIZE` is followed by that file of tracefs.
struct KernelHeader {
  explicit KernelHeader(std::string_view text) {
    while (!text.empty()) {
      std::string_view line = take_until(text, '\n');
      const std::string_view key = take_until(line, ' ');
      if (key == "PAGE_SIZE:") page_size = static_cast<size_t>(leading_number(line).value_or(0));
      if (key != "TRACEFS:") continue;
      std::string& file = files[std::string(take_until(line, ':'))];
      take_until(line, ' ');
      file = text.substr(0, static_cast<size_t>(leading_number(line).value_or(0)));
      text.remove_prefix(file.size());
    }
  }

  size_t page_size = 0;
  std::map<std::string, std::string> files;
};

class KernelFileDecoder {
public:
  explicit KernelFileDecoder(KernelHeader header)
      : page_size_(header.page_size), pages_(header.files["events/header_page"]) {
    for (auto& [path, text] : header.files) {
      std::string_view rest = path;
      if (take_until(rest, '/') == "events" && rest.ends_with("/format"))
        tep_parse_event(pages_.formats(), text.data(), text.size(),
                        std::string(take_until(rest, '/')).c_str());
    }
  }

  /// The last record is an `end` only if the whole file makes sense.
  void decode(const Input& input, int output) {
    constexpr size_t smallest_page = 4 << 10;
    constexpr size_t largest_page = 1 << 20;
    if (page_size_ < smallest_page || page_size_ > largest_page) return;
    for (uint64_t offset = 0; offset < input.size(); offset += page_size_) {
      limit_cpu_time();
      std::string page = input.read(offset, page_size_);
      if (page.size() < page_size_) return;
      const auto lose = [&](uint64_t, uint64_t count) {
        pass({.number = std::max<uint64_t>(count, 1), .type = PassedRecord::Type::loss});
      };
      pages_.read({reinterpret_cast<uint8_t*>(page.data()), page.size()}, lose, [&](tep_record& record) {
        const auto start = static_cast<size_t>(static_cast<char*>(record.data) - page.data());
        if (start > page.size() || static_cast<size_t>(record.size) > page.size() - start) _exit(0);
        decode_record(record);
      });
      if (write_fully(output, std::exchange(passed_, {})) != 0) return;
    }
    pass({});
    write_fully(output, passed_);
  }

  /// To two seconds from now. A page takes microseconds.
  static void limit_cpu_time() {
    const itimerval limit = {.it_interval = {}, .it_value = {.tv_sec = 2, .tv_usec = 0}};
    setitimer(ITIMER_PROF, &limit, nullptr);
  }

private:
  void decode_record(tep_record& record) {
    using enum PassedRecord::Type;
    tep_event* format = tep_find_event_by_record(pages_.formats(), &record);
    if (record.ts >= format::max_time) _exit(0);
    if (!format) return pass({.type = unknown});
    const auto tid = static_cast<uint32_t>(tep_data_pid(pages_.formats(), &record));
    const auto field = [&](const char* name) { return number_in(tep_find_field(format, name), record); };
    const std::string_view name = format->name;
    if (name == "funcgraph_entry" || name == "funcgraph_exit")
      return pass({record.ts, field("func"), tid, static_cast<int32_t>(field("depth")),
                   name == "funcgraph_entry" ? entry : exit});
    constexpr size_t longest_text = 1 << 10;
    const std::string text =
        fmt::format("{}:{}\n{}", format->system, name, pages_.text_of(record)).substr(0, longest_text);
    pass({record.ts, text.size(), tid, 0, event});
    passed_ += text;
  }

  void pass(const PassedRecord& record) {
    passed_.append(reinterpret_cast<const char*>(&record), sizeof record);
  }

  size_t page_size_;
  KernelPageReader pages_;
  std::string passed_;
};

void decode_in_child(const std::string& header, const Input& input, int output) {
  const pid_t child = fork();
  if (child < 0)
    fail("can't start a process to read the kernel's records: {}. Check `ulimit -u`", errno_text(errno));
  if (child > 0) {
    while (waitpid(child, nullptr, 0) < 0 && errno == EINTR) continue;
    return;
  }
  try {
    prctl(PR_SET_DUMPABLE, 0);
    close(STDERR_FILENO); // The library warns there.
    for (const int fatal : {SIGPROF, SIGSEGV, SIGBUS, SIGFPE, SIGABRT}) signal(fatal, SIG_DFL);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, nullptr);
    KernelFileDecoder::limit_cpu_time();
    KernelFileDecoder(KernelHeader(header)).decode(input, output);
  } catch (...) { // The parent misses the `end`.
  }
  _exit(0);
}

/// Returns whether they were all there.
bool take_passed_records(Window file, SideRecords& records) {
  using enum PassedRecord::Type;
  while (file.peek(sizeof(PassedRecord)).size() == sizeof(PassedRecord)) {
    const auto passed = ByteReader(file.peek(sizeof(PassedRecord))).read<PassedRecord>();
    file.skip(sizeof passed);
    if (passed.type == end) return true;
    if (passed.type == loss) {
      records.lost_kernel_records += passed.number;
    } else if (passed.type == unknown) {
      records.unknown_kernel_events++;
    } else if (passed.type == event) {
      std::string_view text = as_text(file.peek(static_cast<size_t>(passed.number)));
      file.skip(text.size());
      const std::string_view name = take_until(text, '\n');
      records.add_event(passed.tid, passed.time, {std::string(name), std::string(text)});
    } else {
      records.by_tid[passed.tid].push_back(
          {passed.time, passed.number, passed.depth,
           passed.type == entry ? SideRecord::Type::entry : SideRecord::Type::exit});
    }
  }
  return false;
}

} // namespace

void read_kernel_files(const Folder& folder, SideRecords& records) {
  constexpr size_t most_failures = 4; // Each may take seconds.
  const std::vector<std::string> names = folder.find("kernel-cpu");
  if (names.empty()) return;
  records.kernel_symbols = binary::SymbolList(folder.text("kallsyms"));
  const std::string header = folder.text("kernel_header");
  for (const std::string& name : names) {
    const auto decode = [&](int output) { decode_in_child(header, *folder.open(name), output); };
    if (records.damaged_kernel_files >= most_failures ||
        !take_passed_records(Window(temporary_input(decode, name)), records))
      records.damaged_kernel_files++;
  }
}

} // namespace tracer::trace::uftrace
