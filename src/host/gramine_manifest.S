// packaging/gramine/cloister.manifest.template as a C string, so that the program needs no file beside it.
    .section .rodata
    .globl gramine_manifest_template
    .hidden gramine_manifest_template
gramine_manifest_template:
    .incbin MANIFEST_TEMPLATE
    .byte 0

    .section .note.GNU-stack, "", @progbits
