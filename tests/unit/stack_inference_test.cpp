// Runs the examples of docs/stack-inference.md, which also explains their notation.
#include "recorder/stacks/stack_tracker.h"
#include "utils/file.h"

#include <doctest/doctest.h>

#include <sstream>

namespace tracer::recorder {
namespace {

/// Writes calls as "a(b:unwound c)".
class TreeSink : public CallSink {
public:
  explicit TreeSink(const std::vector<std::string>& names) : names_(names) {}

  void enter(trace::FunctionId function, uint64_t /*time*/, trace::Opening opening) override {
    open_.push_back({(opening == trace::Opening::resumed ? "resumed-" : "") + names_[function], ""});
  }

  void leave(uint64_t /*time*/, trace::Ending ending) override {
    constexpr const char* suffixes[] = {"", ":unwound", ":suspended", ":open", ":unknown"};
    const auto [name, callees] = open_.back();
    open_.pop_back();
    std::string& siblings = open_.back().second;
    siblings += (siblings.empty() ? "" : " ") + name + suffixes[static_cast<int>(ending)];
    if (!callees.empty()) siblings += "(" + callees + ")";
  }

  void append(trace::PlainRun run) override {
    for (const trace::PlainEvent event : run.events) event.send_to(*this, 0);
  }

  void append(const trace::ValueRun& run) override { run.send_to(*this); }

  void attach(trace::format::Attachment /*kind*/, uint64_t /*time*/, std::string_view bytes) {
    open_.back().first.append("=").append(bytes);
  }

  UsualLayout attach(uint32_t /*own_program*/, uint64_t /*time*/, const CapturedValues& values) override {
    open_.back().first.append("=").append(values.bytes);
    return {'#'};
  }

  void attach_call_site(uint32_t /*id*/, uint64_t /*time*/) override {}
  uint64_t last_time() const override { return 0; }
  const std::string& tree() const { return open_.front().second; }

private:
  const std::vector<std::string>& names_;
  std::vector<std::pair<std::string, std::string>> open_{1}; ///< Each call's name and callees.
};

class ExampleProcess {
public:
  /// With `tries_fast_path`, each entry and exit is offered to that first.
  explicit ExampleProcess(bool tries_fast_path = false) : tries_fast_path_(tries_fast_path) {
    switch_thread(0x800000);
  }

  void run(const std::string& lines) {
    std::istringstream in(lines);
    for (std::string line; std::getline(in, line);) run_line(line);
  }

  StackTracker& tracker() { return thread_->tracker; }
  /// The edge that the function was last entered by.
  uint32_t edge_of(const std::string& function) const { return latest_edges_.at(function); }
  void cull(const std::string& function) { edges_[edge_of(function)].flags |= culled; }
  void want_result(const std::string& function) { edges_[edge_of(function)].result_program = 1; }
  size_t slow_events() const { return slow_events_; }

private:
  struct ExampleThread {
    ExampleThread(ExampleProcess& process, uint64_t top)
        : sink(process.names_), tracker(sink, process.edges_, process.fibers_, process.gaps_, top) {}

    TreeSink sink;
    StackTracker tracker;
  };

  void run_line(const std::string& line) {
    std::istringstream in(line);
    std::string verb;
    std::string name;
    std::string caller;
    std::string word;
    uint64_t sp = 0;
    in >> std::hex >> verb;
    if (verb == "enter" && in >> name >> word >> caller >> word >> sp) {
      std::string flag;
      in >> flag;
      const uint32_t edge = define_edge(name, caller, flag);
      if (!take_fast(abi::EventKind::enter, edge, sp)) tracker().enter(edge, sp, 0);
    } else if (verb == "leave" && in >> name >> word >> sp) {
      if (!take_fast(abi::EventKind::leave, edge_of(name), sp)) tracker().leave(edge_of(name), sp, 0);
    } else if (verb == "unwind" && in >> word >> sp) {
      tracker().unwind(sp, 0);
    } else if (verb == "jump" && in >> word >> sp) {
      tracker().jump(sp, 0);
    } else if (verb == "signal" && in >> word >> sp) {
      tracker().expect_handler(sp);
    } else if (verb == "thread" && in >> sp) {
      switch_thread(sp);
    } else if (verb == "gap") {
      gaps_.changes += 2;
    } else {
      REQUIRE(verb == "=>");
      tracker().cut_off(0);
      CHECK("=> " + thread_->sink.tree() == line);
    }
  }

  bool take_fast(abi::EventKind kind, uint32_t edge, uint64_t sp) {
    const uint64_t word = abi::Event::make(kind, edge, 0, 0).word;
    RingWindow window{.sp = sp};
    const bool is_taken = tries_fast_path_ && tracker().take_usual_events({&word, 1}, 0, window, 1) == 1;
    slow_events_ += !is_taken;
    return is_taken;
  }

  void switch_thread(uint64_t top) { thread_ = &threads_.try_emplace(top, *this, top).first->second; }

  uint32_t id_of(const std::string& name) {
    if (std::ranges::find(names_, name) == names_.end()) names_.push_back(name);
    return static_cast<uint32_t>(std::ranges::find(names_, name) - names_.begin());
  }

  uint32_t define_edge(const std::string& name, const std::string& caller, const std::string& flag) {
    static const std::map<std::string, uint32_t> flags{{"", 0},
                                                       {"tail-call", abi::tail_call},
                                                       {"made-up", abi::made_up_return},
                                                       {"no-exit", uint32_t{abi::no_exit} | has_known_frame},
                                                       {"signal", abi::called_by_kernel}};
    edges_.push_back({.function = id_of(name),
                      .code = id_of(name),
                      .caller = caller.starts_with('[') ? 0 : id_of(caller),
                      .return_address = id_of(caller),
                      .flags = flags.at(flag)});
    return latest_edges_[name] = static_cast<uint32_t>(edges_.size() - 1);
  }

  bool tries_fast_path_;
  size_t slow_events_ = 0;
  std::vector<std::string> names_{1};
  std::vector<Edge> edges_{1};
  std::map<std::string, uint32_t> latest_edges_;
  Fibers fibers_;
  TracingGaps gaps_;
  std::map<uint64_t, ExampleThread> threads_;
  ExampleThread* thread_ = nullptr;
};

TEST_CASE("the examples of stack inference give the trees that their page shows") {
  const auto page = try_read_file("docs/stack-inference.md");
  REQUIRE_MESSAGE(page, "run the unit tests in the project's root");
  constexpr std::string_view fence = "```events\n";
  REQUIRE(page->find(fence) != std::string::npos);
  for (size_t start = 0; (start = page->find(fence, start)) != std::string::npos;) {
    start += fence.size();
    const std::string example = page->substr(start, page->find("```", start) - start);
    INFO(example);
    REQUIRE(example.find("=>") != std::string::npos);
    for (const bool tries_fast_path : {false, true}) ExampleProcess(tries_fast_path).run(example);
  }
}

TEST_CASE("an open call of a culled function is not taken for a later call's caller") {
  ExampleProcess process;
  process.run("enter walk from [libc] at 7ff000\nenter visit from walk at 7fef00");
  process.cull("walk");
  process.run("enter leaf from walk at 7fed00\n=> walk:open(visit:open(leaf:open))");
}

TEST_CASE("a fiber that was parked during a gap may have unseen calls") {
  ExampleProcess().run(
      "enter main from [libc] at 7ff000\n"
      "enter walk from [makecontext] at 100000 made-up\nenter visit from walk at fff00\n"
      "enter poll from main at 7fef00\nleave poll at 7fef00\ngap\nenter leaf from walk at ffd00\n"
      "=> main:open(walk:suspended(visit:suspended) poll resumed-walk:open(resumed-visit:open(leaf:open)))");
}

TEST_CASE("each call of a chain of tail calls gets the result") {
  ExampleProcess process;
  process.run("enter a from [libc] at 7ff000\nenter b from [libc] at 7ff000 tail-call");
  const CapturedValues result{true, 0, "7"};
  process.tracker().leave(process.edge_of("b"), 0x7ff000, 0, &result);
  process.run("=> a=7(b=7)");
}

TEST_CASE("the fast path takes a tail call's result, unless its caller wants that too") {
  for (const bool caller_wants_it : {false, true}) {
    ExampleProcess process;
    process.run("enter main from [libc] at 7ff000\nenter a from main at 7fef00\n"
                "enter b from main at 7fef00 tail-call");
    if (caller_wants_it) process.want_result("a");
    const uint32_t edge = process.edge_of("b");
    const CapturedValues result{true, 0, "7"};
    process.tracker().leave(edge, 0x7fef00, 0, &result);
    process.tracker().enter(process.edge_of("a"), 0x7fef00, 0);
    const CapturedValues arguments{false, 0, "1"};
    process.tracker().enter(edge, 0x7fef00, 0, &arguments);
    const uint64_t words[] = {abi::data_word(abi::EventKind::first_data, '8', 1, 0),
                              abi::Event::make(abi::EventKind::leave_with_values, edge, 0xef00, 5).word};
    RingWindow window{.sp = 0x7f0000};
    CHECK(process.tracker().take_usual_events(words, 0, window, 100) == (caller_wants_it ? 0 : 2));
  }
}

TEST_CASE("the fast path takes values that are whole, once their layout is known") {
  using abi::EventKind;
  ExampleProcess process;
  process.run("enter main from [libc] at 7ff000\nenter a from main at 7fef00\nleave a at 7fef00");
  const uint32_t edge = process.edge_of("a");
  const auto event = [&](EventKind kind) { return abi::Event::make(kind, edge, 0xef00, 5).word; };
  const auto data = [](EventKind kind, char byte) { return abi::data_word(kind, byte, 1, 0); };
  const uint64_t words[] = {data(EventKind::first_data, 'x'),
                            data(EventKind::more_data, 'y'),
                            event(EventKind::enter_with_values),
                            data(EventKind::first_data, 'z'),
                            event(EventKind::leave_with_values),
                            data(EventKind::first_data, '!'),
                            event(EventKind::enter), // As from a signal handler.
                            event(EventKind::leave)};
  RingWindow window{.sp = 0x7f0000};
  CHECK(process.tracker().take_usual_events(words, 0, window, 100) == 0);
  const CapturedValues arguments{false, 0, "1"};
  const CapturedValues result{true, 0, "2"};
  process.tracker().enter(edge, 0x7fef00, 0, &arguments);
  process.tracker().leave(edge, 0x7fef00, 0, &result);
  CHECK(process.tracker().take_usual_events(std::span(words).first(2), 0, window, 100) == 0);
  // Data that belong to no event are left to the slow path.
  CHECK(process.tracker().take_usual_events(words, 0, window, 100) == 5);
  process.run("=> main:open(a a=1=2 a=#xy=#z)");
}

TEST_CASE("the fast path takes events that nest plainly, and stops at one that doesn't") {
  ExampleProcess process;
  process.run("enter main from [libc] at 7ff000\nenter a from main at 7fef00\nleave a at 7fef00");
  RingWindow window{.sp = 0x7f0000};
  const auto word = [&](abi::EventKind kind, uint32_t sp) {
    return abi::Event::make(kind, process.edge_of("a"), sp, 5).word;
  };
  const uint64_t words[] = {word(abi::EventKind::enter, 0xef00), word(abi::EventKind::leave, 0xef00),
                            word(abi::EventKind::enter, 0xf100)};
  CHECK(process.tracker().take_usual_events(words, abi::ring_words, window, 100) ==
        0); // They are of the other lap.
  CHECK(process.tracker().take_usual_events(words, 0, window, 5) == 0);
  CHECK(process.tracker().take_usual_events(words, 0, window, 100) == 2);
  process.run("=> main:open(a a)");
}

TEST_CASE("only a thread's first call needs the slow path, whatever the size of frames or the callers") {
  ExampleProcess process(true);
  process.run(
      "enter a from [loop] at 7ff000\nleave a at 7ff000\nenter a from [loop] at 7fe000\n"
      "enter b from a at 7fd000\nenter c from [qsort] at 7fc000\nleave c at 7fc000\nleave b at 7fd000\n"
      "leave a at 7fe000\nenter d from [loop] at 7ff800");
  CHECK(process.slow_events() == 1);
  process.run("enter e from [signal] at 100000 signal\nleave e at 100000\nenter b from d at 7ff700\n"
              "=> a a(b(c)) d:open(e b:open)");
}

TEST_CASE("a forged exit can't take the fast path below the outermost call") {
  ExampleProcess process;
  const uint64_t word = abi::Event::make(abi::EventKind::leave, 0, 0, 0).word;
  RingWindow window;
  CHECK(process.tracker().take_usual_events({&word, 1}, 0, window, 100) == 0);
}

} // namespace
} // namespace tracer::recorder
