CFLAGS = -O1
hello: hello.c
