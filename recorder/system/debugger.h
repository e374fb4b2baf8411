// --gdb: the user's gdb, with the program stopped at its first instruction.
#pragma once

#include "binary/symbol_file.h"
#include "recorder/system/target.h"

namespace tracer::recorder {

struct DebuggerOptions {
  bool is_wanted = false;
  std::string command; ///< For a shell. Empty for gdb or gdb-multiarch.
};

class Debugger {
public:
  /// Fails if there is no gdb for this program.
  Debugger(const DebuggerOptions& options, const Program& program, const binary::SymbolSearch& search);
  ~Debugger();
  Debugger(const Debugger&) = delete;

  /// A gdb that starts the program itself.
  Invocation around(Invocation program) const;

  /// Where gdb will look for a stub that serves the program.
  std::string socket_path() const { return folder_ + "/socket"; }
  /// Starts a gdb for a stub that is about to listen there.
  void connect_to_stub();
  /// The same for a stub on a board. Returns our end of the connection, or nothing if gdb made none.
  Fd connect_to_us();
  /// For a gdb from those two. Nothing while it runs.
  std::optional<ExitStatus> try_reap();
  std::optional<Stop> take_stop() const;
  void pass_signal(const Signal& signal) const;

private:
  Invocation gdb_with(const std::vector<std::string>& arguments) const;
  void start();

  std::string command_;
  std::vector<std::string> first_arguments_;
  std::string folder_ = "/tmp/tracer-gdb-XXXXXX";
  std::unique_ptr<Child> gdb_;
  std::optional<ExitStatus> status_;
};

} // namespace tracer::recorder
