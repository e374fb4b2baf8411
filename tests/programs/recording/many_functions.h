// `call_all` calls COUNT functions, `f1` and the like, once each. They are x86-64 assembly, which builds at once.
#define TEXT_OF(number) QUOTED(number)
#define QUOTED(number) #number

asm(".text\n"
    ".macro hooked name\n"
    "  .type \\name, @function\n"
    "  \\name: push %rbp; mov %rsp, %rbp; call *mcount@GOTPCREL(%rip)\n"
    ".endm\n"
    ".macro define_and_call\n"
    "  .subsection 1\n"
    "  hooked f\\@\n"
    "  pop %rbp; ret\n"
    "  .subsection 0\n"
    "  call f\\@\n"
    ".endm\n"
    ".globl call_all\n"
    "hooked call_all\n"
    ".rept " TEXT_OF(COUNT) "\n"
                            "  define_and_call\n"
                            ".endr\n"
                            "pop %rbp; ret\n");

void call_all(void);
