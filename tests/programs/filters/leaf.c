void d(void) {}
