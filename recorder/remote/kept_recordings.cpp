#include "recorder/remote/kept_recordings.h"

#include "recorder/remote/trace_namer.h"
#include "utils/progress.h"
#include "utils/text.h"

namespace tracer::recorder::remote {
namespace {

std::vector<KeptTrace> list_kept(Board& board) {
  return board.ask<std::vector<KeptTrace>>(FrameKind::list_kept, board.kept_place());
}

/// Goes on from `offset`, and returns where it has got to. What is written meanwhile may be left.
uint64_t fetch(Board& board, const KeptTrace& kept, uint64_t offset, TraceNamer& namer) {
  Progress progress(fmt::format("fetching the trace of {} from {}", kept.program, board.options().host),
                    kept.size);
  for (;;) {
    const auto piece = board.ask<std::string>(FrameKind::read_file, kept.path, offset);
    try {
      namer.add(piece);
    } catch (const Error& error) {
      fail("{}:{} is damaged: {}. Copy it here with scp to read the rest", board.options().host, kept.path,
           error.what());
    }
    progress.advance(piece.size());
    offset += piece.size();
    if (piece.size() < file_piece_size) return offset;
  }
}

/// It fails for a recording that has just ended, and a snapshot for one that is no flight recorder.
bool try_request(Board& board, const KeptTrace& kept, abi::Request request) {
  try {
    send_request(board, kept.recorder, request);
    return true;
  } catch (const LinkLost&) {
    throw;
  } catch (const Error&) {
    return false;
  }
}

} // namespace

std::string describe_each(const std::vector<KeptTrace>& traces) {
  std::vector<std::string> names;
  names.reserve(traces.size());
  for (const KeptTrace& kept : traces) names.push_back(fmt::format("{} ({})", kept.pid, kept.program));
  return join(names, ", ");
}

void send_request(Board& board, uint32_t pid, abi::Request request) {
  if (pid == 0) {
    std::vector<KeptTrace> running = list_kept(board);
    std::erase_if(running, [](const KeptTrace& kept) { return kept.recorder == 0; });
    const std::string& host = board.options().host;
    if (running.empty())
      fail("no recording that was left on {} is under way. Start one with `tracer record --background`, or "
           "give a PID",
           host);
    if (running.size() > 1)
      fail("{} has several recordings. Give the PID of one: {}", host, describe_each(running));
    pid = running.front().recorder;
  }
  board.ask(FrameKind::request, pid, request);
}

Collected collect(Board& board, uint32_t pid, bool stops, TraceFile& file) {
  Collected result;
  std::vector<KeptTrace>& all = result.others = list_kept(board);
  const std::string& host = board.options().host;
  if (all.empty())
    fail("{} has kept no trace for this user. One that was in RAM is gone after a reboot, and one that was "
         "recorded with --remote-dir needs that here too",
         host);
  const auto found = std::find_if(all.rbegin(), all.rend(),
                                  [&](const KeptTrace& kept) { return pid == 0 || kept.pid == pid; });
  if (found == all.rend())
    fail("{} has kept no trace of process {}. It has those of {}", host, pid, describe_each(all));
  const KeptTrace& kept = result.trace = *found;
  all.erase(std::next(found).base());

  const std::optional<Symbols> cached = find_symbols(kept.token);
  const Symbols symbols = cached.value_or(Symbols());
  file.claim();
  TraceNamer namer(symbols, [&](std::string_view bytes) { file.write(bytes); });
  if (stops && kept.recorder) try_request(board, kept, abi::Request::finish);
  const uint64_t offset = fetch(board, kept, 0, namer);
  if (offset == 0) fail("{}:{} can't be read any more. Try again", host, kept.path);
  // Only the first time, so that collecting often can't use up the snapshots.
  if (!namer.has_calls() && kept.recorder && try_request(board, kept, abi::Request::snapshot))
    fetch(board, kept, offset, namer);
  namer.finish({});
  file.commit();
  file.finish();
  if (!file.failure().empty()) fail("{}", file.failure());
  result.bytes = namer.bytes_written();
  result.has_calls = namer.has_calls();
  result.has_names = cached.has_value();
  result.end = namer.end();
  return result;
}

} // namespace tracer::recorder::remote
