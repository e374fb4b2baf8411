__attribute__((noipa)) int answer(void) { return 0; }

int main(void) { return answer(); }
