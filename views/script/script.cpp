#include "views/script/script.h"

#include "utils/error.h"
#include "utils/file.h"
#include "utils/process.h"
#include "utils/signal_names.h"
#include "utils/terminal.h"
#include "utils/text.h"
#include "views/script/feed.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

asm(".pushsection .rodata\n"
    ".globl tracer_script_driver\n"
    "tracer_script_driver: .incbin \"views/script/driver.py\"\n"
    ".byte 0\n"
    ".popsection\n");

extern "C" [[gnu::visibility("hidden")]] const char tracer_script_driver[];

namespace tracer::views {
namespace {

constexpr const char* interpreter = "python3";

/// python3 with driver.py, which describes the two descriptors.
class Driver {
public:
  explicit Driver(const std::string& script_path) {
    int answer[2];
    int calls[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, answer) != 0 || pipe2(calls, O_CLOEXEC) != 0)
      fail("cannot run {}: {}", interpreter, errno_text(errno));
    answer_.reset(answer[0]);
    calls_.reset(calls[1]);
    const Fd theirs[] = {Fd(answer[1]), Fd(calls[0])};
    std::vector<std::string> command = {interpreter, "-c", tracer_script_driver, script_path};
    for (const Fd& fd : theirs) {
      fcntl(fd.get(), F_SETFD, 0);
      command.push_back(std::to_string(fd.get()));
    }
    signal(SIGCHLD, SIG_DFL); // If it were ignored, there would be no status to wait for.
    if (const int error =
            posix_spawnp(&pid_, interpreter, nullptr, nullptr, argument_vector(command).data(), environ))
      fail("cannot run {}: {}", interpreter, errno_text(error));
  }
  ~Driver() { finish(); }
  Driver(const Driver&) = delete;

  /// Empty if the script has ended while it was loaded.
  std::string read_answer() const { return read_to_end(answer_.get(), interpreter); }
  int calls() const { return calls_.get(); }

  /// Returns its status, as waitpid gives it.
  int finish() {
    calls_.reset();
    while (pid_ > 0 && waitpid(pid_, &status_, 0) < 0 && errno == EINTR) continue;
    pid_ = 0;
    return status_;
  }

private:
  Fd answer_;
  Fd calls_;
  pid_t pid_ = 0;
  int status_ = 0;
};

/// By id, whether one of the patterns of UFTRACE_FUNCS matches. With none, all do.
std::vector<bool> choose_functions(const analysis::TraceView& view,
                                   std::span<const std::string_view> patterns) {
  select::FilterOptions filters;
  filters.syntax = view.options().filters.syntax;
  for (const std::string_view pattern : patterns)
    std::ranges::move(select::parse_rules("UFTRACE_FUNCS", pattern, select::Actions::caller),
                      std::back_inserter(filters.functions));
  select::Selection selection(filters);
  std::vector<bool> chosen;
  for (trace::FunctionId id = 0; id < view.functions().size(); ++id) {
    selection.add_function(id, view.functions().facts(id));
    chosen.push_back(patterns.empty() || selection.actions(id).has(select::Actions::caller));
  }
  for (const std::string& warning : selection.warnings()) warn("{}", warning);
  return chosen;
}

ScriptWants read_wants(const analysis::TraceView& view, const Script& script, std::string_view answer) {
  const std::vector<std::string_view> lines = split(answer, '\n');
  const std::vector<std::string_view> callbacks = split(lines.front(), ' ');
  const auto has = [&](std::string_view name) { return std::ranges::count(callbacks, name) > 0; };
  if (std::ranges::none_of(std::array{"begin", "entry", "exit", "event", "end"}, has))
    warn("{} defines no function such as uftrace_entry(ctx). See `man tracer-script`", script.path);
  return {has("entry"), has("exit"), has("event") && !script.is_for_recording,
          choose_functions(view, std::span(lines).subspan(1))};
}

} // namespace

void check_script(const std::string& path) {
  if (path.ends_with(".lua")) fail("{} is in Lua, and tracer runs only Python scripts", path);
  if (!is_regular_file(path)) fail("there is no script {}. Name a Python file", path);
  open_file(path, O_RDONLY);
  if (!find_in_path(interpreter)) fail("a script needs {}, which is not in PATH. Install it", interpreter);
}

void run_script(analysis::TraceView& view, const Script& script) {
  Driver driver(script.path);
  try {
    if (const std::string answer = driver.read_answer(); !answer.empty()) {
      Output out(driver.calls(), interpreter);
      feed_script(view, script, read_wants(view, script, answer), out);
      out.flush();
    }
  } catch (const OutputClosed&) { // Its status says why.
  }
  const int status = driver.finish();
  if (WIFSIGNALED(status) && WTERMSIG(status) != SIGPIPE)
    fail("{} was ended by {}", script.path, signal_name(WTERMSIG(status)));
  if (WIFEXITED(status) && WEXITSTATUS(status) != 0)
    fail("{} failed, with the status {}", script.path, WEXITSTATUS(status));
}

} // namespace tracer::views
