#include "recorder/inject/targets.h"

#include "recorder/inject/exec_follower.h"
#include "recorder/inject/guardian.h"
#include "utils/error.h"

#include <csignal>

namespace tracer::recorder {
namespace {

class StartedTarget : public LocalTarget {
public:
  StartedTarget(SharedMemory& memory, const Program& program, std::function<void()> before_exec)
      : LocalTarget(memory, std::move(before_exec)), follower_(memory, program) {}

  void start() override {
    if (!follower_.is_needed_at_start()) return LocalTarget::start();
    follower_.follow_start(pid_, [this] { child_->release(); });
    child_->await_exec();
  }

  void follow_execs() override { follower_.serve(); }

  std::optional<ExitStatus> try_reap() override {
    follower_.serve();
    return LocalTarget::try_reap();
  }

  bool has_descendants() override {
    follower_.serve();
    return LocalTarget::has_descendants();
  }

private:
  ExecFollower follower_;
};

/// To the recording, it ends when we have detached.
class AttachedTarget : public Target {
public:
  AttachedTarget(SharedMemory& memory, const Program& program) : memory_(memory), program_(program) {}

  uint32_t prepare(const Program& /*program*/) override {
    guardian_.emplace(program_, memory_); // While the recorder has only one thread.
    return program_.pid;
  }

  void start() override {
    guardian_->begin(Guardian::Task::attach);
    while (!take_news(true)) continue;
  }

  std::optional<ExitStatus> try_reap() override {
    while (!has_detached_ && take_news(false)) continue;
    return has_detached_ ? std::optional(ExitStatus{}) : std::nullopt;
  }

  void pass_signal(const Signal& signal) override {
    for (const int ending : {SIGINT, SIGTERM, SIGHUP, SIGQUIT})
      if (signal.number == ending) detach();
    if (signal.number == SIGTSTP) raise(SIGSTOP);
  }

  void detach() override {
    if (!has_detached_) guardian_->ask_to_detach();
  }

  AttachState attach_state() const override { return state_; }
  std::vector<StackCopy> take_stacks() override {
    return guardian_ ? guardian_->take_stacks() : std::vector<StackCopy>();
  }

  std::optional<Stop> take_stop() override { return std::nullopt; }
  bool has_descendants() override { return false; }
  std::vector<abi::Signalled> collect_signalled() override { return {}; }

  void watch_schedule() override {
    schedule_.emplace(program_.pid, ScheduleWatch::Start::now, memory_.session().system_clock);
  }
  std::vector<ContextSwitch> collect_switches() override {
    return schedule_ ? schedule_->collect() : std::vector<ContextSwitch>();
  }
  uint64_t lost_switches() override { return schedule_ ? schedule_->lost() : 0; }

private:
  /// Returns false if there is none.
  bool take_news(bool waits) {
    using Kind = Guardian::News::Kind;
    const std::optional<Guardian::News> news = guardian_->take_news(waits);
    if (!news) return false;
    has_detached_ = news->kind != Kind::injected && news->kind != Kind::attached;
    switch (news->kind) {
    case Kind::injected: break;
    case Kind::attached: state_.has_attached = true; break;
    case Kind::failed:
      if (!state_.has_attached) fail("process {} can't be attached to: {}", program_.pid, news->text);
      state_.problem = "after it had called exec, it couldn't be attached to again: " + news->text;
      break;
    case Kind::detached:
      if (!news->text.empty())
        state_.problem = "its code couldn't be put back, and stays a little slower: " + news->text;
      break;
    case Kind::died:
      has_detached_ = std::exchange(has_replaced_guardian_, true);
      if (!has_detached_) guardian_.emplace(program_, memory_).begin(Guardian::Task::only_detach);
      state_.problem = "the recording ended early, since tracer-guard was killed";
      break;
    }
    return true;
  }

  SharedMemory& memory_;
  const Program& program_;
  std::optional<Guardian> guardian_;
  std::optional<ScheduleWatch> schedule_;
  AttachState state_;
  bool has_detached_ = false;
  bool has_replaced_guardian_ = false;
};

} // namespace

std::unique_ptr<Target> make_local_target(SharedMemory& memory, const Program& program,
                                          std::function<void()> before_exec) {
  if (program.pid) return std::make_unique<AttachedTarget>(memory, program);
  return std::make_unique<StartedTarget>(memory, program, std::move(before_exec));
}

} // namespace tracer::recorder
