// tracer-relay, which `record --remote` copies to a board. It speaks on its standard input and output.
#include "recorder/relay/relay.h"

#include <cstdio>

int main() {
  try {
    tracer::recorder::remote::Relay().run();
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "tracer-relay: %s\n", error.what());
    return 1;
  }
}
