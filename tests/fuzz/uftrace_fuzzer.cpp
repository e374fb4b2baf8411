// The input is a uftrace.data folder: each file is the separator, its name, a newline and its contents.
#include "tests/fuzz/exercise_trace.h"
#include "utils/error.h"
#include "utils/scanning.h"

#include <filesystem>
#include <unistd.h>

namespace {

using namespace tracer;

constexpr std::string_view separator = "=FILE=";

void unpack(std::string_view input, const std::filesystem::path& folder) {
  constexpr std::string_view name_characters = "abcdefghijklmnopqrstuvwxyz0123456789.-_";
  for (size_t start = 0; (start = input.find(separator)) != std::string_view::npos;) {
    input.remove_prefix(start + separator.size());
    std::string_view contents = input.substr(0, input.find(separator));
    const std::string_view name = take_until(contents, '\n');
    if (name.find_first_not_of(name_characters) == std::string_view::npos)
      write_file(folder / name, contents);
  }
}

} // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  std::string folder = std::filesystem::temp_directory_path() / "uftrace-fuzzer-XXXXXX";
  fuzz::require(mkdtemp(folder.data()) != nullptr);
  try {
    unpack(as_text({data, size}), folder);
    analysis::TraceView view(trace::open_source(folder), {});
    fuzz::exercise(view);
  } catch (const Error&) { // A refusal is a fine answer.
  }
  std::filesystem::remove_all(folder);
  return 0;
}
