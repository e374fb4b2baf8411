// A control loop that should run every 5 ms. Now and then it saves its state, which takes far longer.
#include <unistd.h>

static int position;

int read_sensor(void) { return position; }
void control_step(int tick) { position += (tick - read_sensor()) / 2; }
void save_state(void) { usleep(400000); }

int main(void) {
  for (int tick = 0; tick < 50; tick++) {
    control_step(tick);
    if (tick == 30) save_state();
    usleep(5000);
  }
}
