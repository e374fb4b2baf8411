// A small server for the viewers to show: three threads answer orders, and one order is slow.
#include <pthread.h>
#include <setjmp.h>
#include <stdlib.h>
#include <unistd.h>

enum { WORKERS = 3, ORDERS = 5, SLOW_ORDER = 7, BAD_ORDER = 11 };

static pthread_mutex_t stock_lock = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local jmp_buf on_error;
static int speedup = 1;

#define WORK(amount) for (volatile int i = 0; i < (amount)*30000; i++)

void read_token(int position) { WORK(2 + position % 3); }
void check_field(int order) {
  WORK(6);
  if (order == BAD_ORDER) longjmp(on_error, 1);
}
void parse_request(int order) {
  for (int position = 0; position < 6; position++) read_token(position);
  check_field(order);
}

void compare_keys(void) { WORK(3); }
void search_index(int levels) {
  compare_keys();
  if (levels > 1) search_index(levels - 1);
}
void rebuild_index(void) {
  for (int key = 0; key < 40 / speedup; key++) compare_keys();
}
int reserve_stock(int order) {
  pthread_mutex_lock(&stock_lock);
  if (order == SLOW_ORDER) rebuild_index();
  search_index(4 / speedup);
  pthread_mutex_unlock(&stock_lock);
  return 1 + order % 4;
}

void charge_card(int cents) { usleep(cents); }
void escape_html(void) { WORK(4); }
void render_line(void) {
  WORK(3);
  for (int pass = 0; pass < speedup; pass++) escape_html();
}
void render_receipt(int items) {
  for (int line = 0; line < items + 2; line++) render_line();
}

void handle_order(int order) {
  parse_request(order);
  const int items = reserve_stock(order);
  charge_card(250 * items);
  render_receipt(items);
}

void* serve(void* first) {
  for (volatile int order = (int)(long)first; order < WORKERS * ORDERS; order += WORKERS)
    if (!setjmp(on_error)) handle_order(order);
  return NULL;
}

// With an argument of 2, the index is quicker and the receipts are slower.
int main(int argc, char** argv) {
  pthread_t workers[WORKERS];
  if (argc > 1) speedup = atoi(argv[1]);
  for (long i = 1; i < WORKERS; i++) pthread_create(&workers[i], NULL, serve, (void*)i);
  serve(0);
  for (int i = 1; i < WORKERS; i++) pthread_join(workers[i], NULL);
}
