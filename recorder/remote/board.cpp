#include "recorder/remote/board.h"

#include <filesystem>

namespace tracer::recorder::remote {
namespace {

using binary::Machine;

/// The kinds of code that it may run, its own first.
std::vector<Machine> machines_of(const std::string& processor) {
  // The kernel names 32-bit ARM by its version and byte order, as in "armv7l".
  const bool is_arm = processor.starts_with("arm") && processor.ends_with('l');
  for (const Machine machine : binary::all_machines) {
    if (is_arm ? machine != Machine::arm : processor != machine_name(machine)) continue;
    const Machine second = describe(machine).also_runs;
    return second == Machine::other ? std::vector{machine} : std::vector{machine, second};
  }
  return {};
}

std::string relay_for(const std::string& host, const std::string& processor) {
  const std::vector<Machine> machines = machines_of(processor);
  if (machines.empty())
    fail("{} is a {} machine, and tracer knows only x86-64, ARM and AArch64", host, processor);
  for (const Machine machine : machines)
    if (std::string path = own_file(machine, "tracer-relay"); is_regular_file(path)) return path;
  fail("{} is a {} machine, and the relay for that, {}, is missing. Install the package {}, and build tracer "
       "again",
       host, processor, own_file(machines.front(), "tracer-relay"), compiler_package(machines.front()));
}

} // namespace

Board::Board(RemoteOptions options, const std::string& program)
    : options_(std::move(options)), link_(start_relay(program)) {
  try {
    host_facts_ = ask<HostFacts>(FrameKind::facts);
  } catch (const LinkLost&) {
    fail("tracer's relay doesn't start on {} (status {}).{}", options_.host, ssh_.close(),
         facts_.processor.starts_with("armv6")
             ? " It needs a C library for ARMv6: build tracer with RELAY_CXX_arm set to the board's own g++"
             : " Check that its kernel has memfd_create");
  }
}

Link Board::start_relay(const std::string& program) {
  BoardShell shell(ssh_, options_);
  facts_ = shell.facts();
  std::vector<std::string> files{relay_for(options_.host, facts_.processor)};
  for (const Machine machine : machines_of(facts_.processor))
    for (const std::string_view name : {std::string_view("libmcount.so"), injected_runtime_name})
      if (std::string path = own_file(machine, name); is_regular_file(path)) files.push_back(std::move(path));
  if (!program.empty()) files.push_back(program);

  const std::vector<std::string> paths = shell.copy_and_run(files);
  for (size_t i = 0; i < files.size(); i++) {
    copies_[files[i]] = paths[i];
    originals_[paths[i]] = std::filesystem::canonical(files[i]);
  }
  if (!program.empty()) program_path_ = paths.back();
  return {duplicate(ssh_.socket()), duplicate(ssh_.socket())};
}

std::string Board::runtime_path(Machine machine) const { return copy_of(own_file(machine, "libmcount.so")); }

std::string Board::copy_of(const std::string& own_path) const {
  const auto copy = copies_.find(own_path);
  return copy == copies_.end() ? "" : copy->second;
}

std::string Board::original_of(const std::string& path) const {
  const auto original = originals_.find(path);
  return original == originals_.end() ? "" : original->second;
}

void Board::disconnect(std::string_view cause) {
  link_.close();
  log_out();
  if (failure_.empty()) failure_ = fmt::format("the link to {} was lost: {}", options_.host, cause);
  throw LinkLost(failure_);
}

/// Returns whether any was for `news_`.
bool Board::take_frames() {
  const size_t count_before = news_.size();
  if (link_.pump()) silence_ = 0;
  try {
    while (std::optional<Frame> frame = link_.receive())
      if (!streams_.take_frame(*frame)) news_.push_back(std::move(*frame));
  } catch (const Error& error) {
    disconnect(error.what());
  }
  streams_.pump();
  return news_.size() != count_before;
}

void Board::pump(bool is_due) {
  constexpr uint64_t second = 1'000'000'000;
  constexpr uint64_t longest_silence = 30 * second;
  const uint64_t start = monotonic_now();
  if (take_frames()) return;
  if (link_.is_closed()) disconnect("the connection was closed");
  std::vector<pollfd> waits;
  link_.add_waits(waits);
  streams_.add_waits(waits);
  constexpr int moment_ms = 20;
  poll(waits.data(), waits.size(), moment_ms);
  if (is_due)
    silence_ += std::min(monotonic_now() - start, second); // Any more, and it was we who were stopped.
  if (silence_ >= longest_silence)
    disconnect(fmt::format("nothing has come for {} seconds", longest_silence / second));
}

std::optional<Frame> Board::take_news() {
  if (news_.empty()) return std::nullopt;
  Frame frame = std::move(news_.front());
  news_.pop_front();
  return frame;
}

Frame Board::await_reply() {
  for (;; pump(true)) {
    const auto found =
        std::ranges::find_if(news_, [](const Frame& frame) { return frame.kind >= FrameKind::reply; });
    if (found == news_.end()) continue;
    Frame reply = std::move(*found);
    news_.erase(found);
    if (reply.kind == FrameKind::reply) return reply;
    Unpacker in(reply.payload);
    const auto message = in.take<std::string>();
    throw Error(fmt::format("on {}, {}", options_.host, message), in.take<int>());
  }
}

} // namespace tracer::recorder::remote
