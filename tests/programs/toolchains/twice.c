// With -DSECOND, this is another unit of the same program.
struct point {
  int x, y;
};

#ifdef SECOND
int sum(struct point point, const char* why) { return point.x + point.y + !why; }
#else
int sum(struct point point, const char* why);
__attribute__((noinline)) int twice(int number) { return 2 * number; }
int main(int count, char** words) { return twice(20 + count) != sum((struct point){40, 2}, "so") || !words; }
#endif
