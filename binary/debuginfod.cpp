// libdw loads libdebuginfod, and with it dozens of other libraries, only when it first needs a server.
#include "binary/debuginfod.h"

#include "utils/file.h"
#include "utils/terminal.h"

#include <elfutils/libdwfl.h>
#include <unistd.h>

#include <charconv>
#include <filesystem>
#include <future>
#include <memory>
#include <vector>

// These stay out of a static build, since they call dlopen.
#pragma weak dwfl_begin
#pragma weak dwfl_end
#pragma weak dwfl_report_module
#pragma weak dwfl_module_report_build_id
#pragma weak dwfl_standard_find_debuginfo

namespace tracer::binary {
namespace {

std::optional<std::string> ask_servers(const std::string& build_id) {
  std::vector<uint8_t> id(build_id.size() / 2);
  for (size_t i = 0; i < id.size(); i++) std::from_chars(&build_id[2 * i], &build_id[2 * i + 2], id[i], 16);
  char no_folders[] = "";
  char* search_path = no_folders;
  const Dwfl_Callbacks callbacks{nullptr, nullptr, nullptr, &search_path};
  const std::unique_ptr<Dwfl, void (*)(Dwfl*)> session(dwfl_begin(&callbacks), dwfl_end);
  Dwfl_Module* module = session ? dwfl_report_module(session.get(), "", 0, 1) : nullptr;
  if (module == nullptr || dwfl_module_report_build_id(module, id.data(), id.size(), 0) != 0)
    return std::nullopt;

  char* name = nullptr;
  const Fd file(dwfl_standard_find_debuginfo(module, nullptr, "", 0, nullptr, nullptr, 0, &name));
  free(name); // It stays null for a download.
  std::error_code error;
  std::string path = std::filesystem::read_symlink(fmt::format("/proc/self/fd/{}", file.get()), error);
  return error ? std::nullopt : std::optional(path);
}

} // namespace

bool has_debuginfod() {
  const char* servers = getenv("DEBUGINFOD_URLS");
  return servers != nullptr && *servers != '\0' && dwfl_begin != nullptr;
}

std::optional<std::string> download_debug_file(const std::string& build_id, const std::string& name) {
  if (build_id.empty() || !has_debuginfod()) return std::nullopt;
  auto path = std::async(std::launch::async | std::launch::deferred, ask_servers, build_id);
  if (is_terminal(STDERR_FILENO) && path.wait_for(std::chrono::seconds(1)) == std::future_status::timeout)
    note("asking $DEBUGINFOD_URLS for the debug file of {}. To do without, unset that", name);
  return path.get();
}

} // namespace tracer::binary
