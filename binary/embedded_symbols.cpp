// gdb's manual describes .gnu_debugdata under "MiniDebugInfo". Fedora's programs have it.
#include "binary/elf_tables.h"

#include <lzma.h>

namespace tracer::binary {

std::string expand_xz(Bytes packed) {
  constexpr size_t max_size = 512 << 20;
  lzma_stream stream = LZMA_STREAM_INIT;
  const std::unique_ptr<lzma_stream, void (*)(lzma_stream*)> owner(&stream, lzma_end);
  lzma_ret status = lzma_stream_decoder(&stream, max_size, 0);
  stream.next_in = packed.data();
  stream.avail_in = packed.size();
  std::string bytes;
  while (status == LZMA_OK && bytes.size() < max_size) {
    const auto done = static_cast<size_t>(stream.total_out);
    bytes.resize(std::min(max_size, 2 * done + 65536));
    stream.next_out = reinterpret_cast<uint8_t*>(&bytes[done]);
    stream.avail_out = bytes.size() - done;
    status = lzma_code(&stream, LZMA_FINISH);
  }
  bytes.resize(status == LZMA_STREAM_END ? static_cast<size_t>(stream.total_out) : 0);
  return bytes;
}

} // namespace tracer::binary
