#include "cmds/cli/command.h"
#include "cmds/cli/parse.h"

#include <doctest/doctest.h>

#include <ostream>

namespace tracer::cli {
namespace {

using Arguments = std::vector<std::string>;

struct Sample {
  explicit Sample(const Arguments& words, bool takes_program = true) {
    Options options;
    options.number("-D,--depth", "N", depth, "");
    options.value("-F,--filter", "FUNC", filters, "");
    options.value(
        "-N", "FUNC", [this](const std::string& name) { filters.push_back("!" + name); }, "");
    options.flag("-v,--verbose", verbose, "");
    options.choice("--side", "SIDE", side, {{"left|port", 1}, {"right", 2}}, "");
    if (takes_program) {
      options.program(program);
    } else {
      options.positional("FUNC", function, true, "");
    }
    apply(options, parse(options, words));
  }

  uint8_t depth = 0;
  Arguments filters;
  bool verbose = false;
  int side = 0;
  Arguments program;
  std::string function;
};

} // namespace

TEST_CASE("options can be spelled as for getopt") {
  for (Arguments words :
       {Arguments{"-D3"}, {"-D", "3"}, {"--depth=3"}, {"--depth", "3"}, {"-vD3"}, {"-D1", "-D3"}}) {
    words.emplace_back("prog");
    const Sample sample(words);
    CHECK(sample.depth == 3);
    CHECK(sample.program == Arguments{"prog"});
  }
  CHECK(Sample({"--side=PORT", "-v", "-v", "prog"}).side == 1);
}

TEST_CASE("values arrive whole and in the order typed") {
  CHECK(Sample({"-F", "[a,b]", "-N", "-x", "-F", "", "--filter=c=d", "-F", "e,f", "prog"}).filters ==
        Arguments{"[a,b]", "!-x", "", "c=d", "e,f"});
}

TEST_CASE("the program's arguments are left alone") {
  const Arguments program = {"./prog", "[a,b]", "-D", "9", "", "--", "--help", "[]", "++", "a b"};
  for (Arguments words : {Arguments{}, {"-v"}, {"-F", "f"}, {"--"}}) {
    words.insert(words.end(), program.begin(), program.end());
    const Sample sample(words);
    CHECK(sample.program == program);
    CHECK(sample.depth == 0);
  }
  CHECK(Sample({"--", "-odd"}).program == Arguments{"-odd"});
}

TEST_CASE("a positional may stand among the options") {
  const Sample sample({"-v", "[main]", "-D2"}, false);
  CHECK(sample.function == "[main]");
  CHECK(sample.depth == 2);
}

TEST_CASE("wrong usage names the option and the cure") {
  const auto complaint = [](const Arguments& words, bool takes_program = true) -> std::string {
    try {
      const Sample sample(words, takes_program);
    } catch (const UsageError& error) {
      return error.what();
    }
    return "accepted";
  };
  CHECK(complaint({"--dpeth=3", "prog"}) == "unknown option '--dpeth'. Did you mean '--depth'?");
  CHECK(complaint({"-Q", "prog"}) == "unknown option '-Q'");
  CHECK(complaint({"-D", "300", "prog"}) == "--depth: 300 is over the limit of 255");
  CHECK(complaint({"--side", "up", "prog"}) == "--side: 'up' is not one of left or right");
  CHECK(complaint({"-D"}) == "-D needs a value: -D N");
  CHECK(complaint({"--depth=", "3", "prog"}) == "--depth needs a value: --depth N");
  CHECK(complaint({"--verbose=no", "prog"}) == "--verbose takes no value");
  CHECK(complaint({"-v"}) == "PROGRAM is missing. It comes after the options");
  CHECK(complaint({}, false) == "FUNC is missing");
  CHECK(complaint({"f", "g"}, false) == "unexpected argument 'g'");
}

} // namespace tracer::cli
