/* The memories that Arm's MPS2 boards for the Cortex-M4 and M7 have in common. qemu starts with the RAM zeroed. */
MEMORY {
    FLASH (rx) : ORIGIN = 0, LENGTH = 4M
    RAM (rw) : ORIGIN = 0x20000000, LENGTH = 4M
}

ENTRY(reset)

SECTIONS {
    .text : { LONG(ORIGIN(RAM) + LENGTH(RAM)) KEEP(*(.vectors)) *(.text*) } > FLASH
    .rodata : { *(.rodata*) } > FLASH
    .bss : { *(.bss*) } > RAM
    /DISCARD/ : { *(.ARM.exidx*) }
}
