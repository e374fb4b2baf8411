#include "utils/error.h"
#include "utils/file.h"
#include "utils/output.h"
#include "utils/terminal.h"
#include "utils/text.h"
#include "utils/units.h"

#include <doctest/doctest.h>
#include <fcntl.h>
#include <unistd.h>

#include <ostream>

namespace tracer {

TEST_CASE("times are read as people type them") {
  for (const char* text :
       {"1.5ms", "1.5 ms", "1.5MS", " 1500us ", "1500µs", "1500μs", "1,500 usec", "1500000", ".0015s"})
    CHECK_MESSAGE(parse_duration(text) == 1'500'000, text);
  CHECK(parse_duration("2 minutes") == 120'000'000'000);
  CHECK(parse_duration("12345678.123456789s") == 12'345'678'123'456'789);
  for (const char* text : {"", "ms", ".", "-1ms", "1,5ms", "1.2.3s", "1 lightyear", "1e3", "1ms2"})
    CHECK_THROWS_AS_MESSAGE(parse_duration(text), Error, text);
  CHECK_THROWS_WITH(parse_duration("99999999999h"), "'99999999999h' is too large");
}

TEST_CASE("sizes and counts are read as people type them") {
  for (const char* text : {"1.5M", "1.5 mb", "1536KiB", "1572864"}) CHECK(parse_size(text) == 1'572'864);
  for (const char* text : {"2500", "2,500", "2_500", "2.5k"}) CHECK(parse_count(text) == 2500);
  CHECK(parse_count("18446744073709551615") == UINT64_MAX);
  CHECK_THROWS_AS(parse_count("18446744073709551616"), Error);
  CHECK_THROWS_AS(parse_count("2.5"), Error);
  CHECK_THROWS_AS(parse_size("3ms"), Error);
}

TEST_CASE("the duration column keeps its width in every unit") {
  const auto column = [](uint64_t nanoseconds) {
    char text[duration_column_width];
    return std::string(text, write_duration_column(text, nanoseconds));
  };
  CHECK(column(0) == "  0.000 us");
  CHECK(column(13'240) == " 13.240 us");
  CHECK(column(999'999'999) == "999.999 ms");
  CHECK(column(1'500'000'000) == "  1.500  s");
  CHECK(column(1'230'000'000'000) == " 20.500  m");
  CHECK(column(UINT64_MAX) == "584.942  y");
}

TEST_CASE("figures in sentences") {
  CHECK(format_duration(1'500'000'000) == "1.500 s");
  CHECK(format_size(1023) == "1023 B");
  CHECK(format_size(1024 * 1024 - 1) == "1.0 MB");
  CHECK(format_size(UINT64_MAX) == "16.0 EB");
  CHECK(format_count(11'405'773, "call") == "11,405,773 calls");
  CHECK(format_count(1, "process") == "1 process");
  CHECK(format_count(2, "process") == "2 processes");
  CHECK(format_count(100, "library") == "100 libraries");
}

TEST_CASE("untrusted names can't control the terminal") {
  CHECK(printable("größe<函数>") == "größe<函数>");
  CHECK(printable("a\033[2J\n\x7f") == "a\\x1b[2J\\x0a\\x7f");
  CHECK(printable("\xc2\x9b") == "\\xc2\\x9b");          // The one-character CSI.
  CHECK(printable("\xe2\x81\xa9") == "\\xe2\\x81\\xa9"); // A change of direction.
  CHECK(printable("\xc0\x9b") == "\\xc0\\x9b");          // An overlong ESC.
  CHECK(printable("x\xe5\x87") == "x\\xe5\\x87");
}

TEST_CASE("typing slips find their word") {
  const std::vector<std::string> words = {"record", "replay", "report", "info"};
  CHECK(nearest_words("repaly", words) == std::vector<std::string>{"replay"});
  CHECK(nearest_words("rec", words) == std::vector<std::string>{"record"});
  CHECK(nearest_words("python3", words).empty());
}

TEST_CASE("output keeps its order across the buffer's end") {
  std::string text;
  std::string expected;
  Output out(text);
  for (size_t size = 1; size < 300'000; size *= 3) {
    const std::string piece(size, 'a');
    out.write(piece);
    out.print("<{}>", piece);
    out.fill(size, '-');
    expected += fmt::format("{0}<{0}>{1}", piece, std::string(size, '-'));
  }
  out.flush();
  CHECK((text == expected));
}

TEST_CASE("output tells a full disk from a reader that has gone") {
  const Fd full = open_file("/dev/full", O_WRONLY);
  Output to_full(full.get(), "report.txt");
  to_full.put('x');
  CHECK_THROWS_WITH_AS(to_full.flush(), doctest::Contains("report.txt: No space left"), Error);

  int ends[2];
  REQUIRE(pipe(ends) == 0);
  close(ends[0]);
  const Fd orphan(ends[1]);
  Output to_nobody(orphan.get(), "a pipe");
  to_nobody.put('x');
  CHECK_THROWS_AS(to_nobody.flush(), OutputClosed);
}

} // namespace tracer
