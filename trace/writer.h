#pragma once

#include "trace/column_packer.h"
#include "trace/encoding.h"
#include "trace/numbering.h"
#include "utils/thread_pool.h"

#include <functional>
#include <optional>

namespace tracer::trace {

/// Receives the file header and then whole blocks, to append to a file or send down a pipe.
using Sink = std::function<void(std::string_view bytes)>;

/// A chunk before compression. ChunkEncoder makes these.
struct RawChunk {
  format::ChunkSummary summary;
  std::string_view outline;
  std::string_view operations;
  std::string_view steps;
  std::string_view extras;
};

/// Writes a trace. It and its ChunkEncoders belong to one thread at a time.
///
///     Writer writer(sink);
///     writer.write(Session{...});
///     ModuleId module = writer.add_module("/bin/prog", build_id);
///     FunctionId main = writer.add_function(module, 0x1130);
///     writer.write(FunctionName{main, "main"});
///     ChunkEncoder thread(writer, writer.add_thread(tid, pid, parent_pid, "prog"));
///     thread.enter(main, 100);
///     thread.leave(250);
///     thread.flush();
///     writer.finish(SessionEnd{...});
class Writer {
public:
  /// A writer that gets the `shared` ids of an earlier one adds another run to that one's trace.
  explicit Writer(Sink sink, std::shared_ptr<Numbering> shared = nullptr);

  /// Queues any record of model.h. Queued records go out before the next chunk, or on flush().
  template <typename Record>
  void write(const Record& record) {
    put_record(records_, record);
    if (records_.size() >= records_per_block) flush();
  }

  /// The same for a record of any type, whose fields are encoded already.
  void write_encoded(uint64_t type, std::string_view fields);

  /// These write a record with the next free id, counting from zero, and return the id. A module or a
  /// function of an earlier run keeps its id.
  ModuleId add_module(std::string path, std::string build_id, binary::Checksums checksums = {});
  FunctionId add_function(ModuleId module, uint64_t address, FunctionKind kind = FunctionKind::ordinary);
  ThreadId add_thread(uint32_t tid, uint32_t pid, uint32_t parent_pid, std::string name);
  FunctionId add_pseudo_function(PseudoKind kind, std::string_view label = {});

  void write_chunk(const RawChunk& chunk);
  /// A block whose body is one column of `records`.
  void write_block(format::BlockType type, std::string_view summary, std::string_view records);
  /// Runs `write_chunks`, and then flushes. Meanwhile a second thread compresses the chunks and calls the
  /// sink, so the totals can't be read.
  void compress_in_background(const std::function<void()>& write_chunks);
  /// Sends the queued records. Events wait in their ChunkEncoder until that is flushed.
  void flush();
  /// Ends the trace. Flush every ChunkEncoder first.
  void finish(const SessionEnd& end);

  Numbering& numbering() { return *numbering_; }
  uint64_t bytes_written() const { return bytes_written_; }
  /// New calls in the chunks written so far, those of pseudo functions included.
  uint64_t calls_written() const { return calls_written_; }

private:
  static constexpr size_t records_per_block = 64 << 10;

  template <typename Record>
  uint32_t add_numbered(Numbering::Table& table, Record record);
  void wait_until_unsent(size_t count);
  void send(std::string_view bytes);
  void send_chunk(const RawChunk& chunk);
  void send_block(format::BlockType type, std::string_view summary);

  Sink sink_;
  ColumnPacker packer_;
  std::string records_;
  std::string body_;
  std::string block_;
  bool has_other_runs_;
  std::shared_ptr<Numbering> numbering_;
  uint64_t bytes_written_ = 0;
  uint64_t calls_written_ = 0;
  std::optional<ThreadPool> compressor_;      ///< Only during `compress_in_background`.
  std::deque<ThreadPool::Task<void>> unsent_; ///< Its chunks, the oldest first.
};

} // namespace tracer::trace
