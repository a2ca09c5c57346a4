// void task_switch(void **save, void *resume): pushes the callee-saved registers of the System V ABI, stores the stack
// pointer in *save, and continues whatever was saved as `resume`. swapcontext would make a system call each time.
    .text
    .globl task_switch
    .hidden task_switch
    .type task_switch, @function
task_switch:
    pushq %rbp
    pushq %rbx
    pushq %r12
    pushq %r13
    pushq %r14
    pushq %r15
    movq %rsp, (%rdi)
    movq %rsi, %rsp
    popq %r15
    popq %r14
    popq %r13
    popq %r12
    popq %rbx
    popq %rbp
    ret
    .size task_switch, . - task_switch

    .section .note.GNU-stack, "", @progbits
