// The archives of elfutils 0.192, as in Debian 13, call these but lack them. They are search.h's functions,
// for a tree that starts with its root. Debian builds elfutils without locks.
#include <search.h>

using Compare = int (*)(const void*, const void*);
using Free = void (*)(void*);

extern "C" {
void* eu_tsearch(const void* key, void** root, Compare compare) { return tsearch(key, root, compare); }
void* eu_tfind(const void* key, void** root, Compare compare) { return tfind(key, root, compare); }
void* eu_tdelete(const void* key, void** root, Compare compare) { return tdelete(key, root, compare); }

void eu_tdestroy(void** root, Free free_key) {
  tdestroy(*root, free_key);
  *root = nullptr;
}

void eu_search_tree_init(void** root) { *root = nullptr; }
void eu_search_tree_fini(void** root, Free free_key) { eu_tdestroy(root, free_key); }
}
