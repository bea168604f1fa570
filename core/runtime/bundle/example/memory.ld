/* CMake fills in the memories of the machine. QEMU loads every section where it runs. */
MEMORY {
  CODE : @code@
  FAST : @fast@
  RAM  : @ram@
}

ENTRY(on_reset)

SECTIONS {
  /* A section of the model's goes where it is first named, so these come before the wildcards.
     The model's data may hold code, so its memory must be executable. */
  .model : { *(.rodata.paddock_model) } > RAM
  .fast_memory (NOLOAD) : { *(.bss.fast_memory) } > FAST

  .text : { KEEP(*(.vectors)) *(.text .text.* .rodata .rodata.*) } > CODE
  .ARM.exidx : { *(.ARM.exidx .ARM.exidx.*) } > CODE
  .data : { *(.data .data.*) } > RAM
  .bss : { bss_start = .; *(.bss .bss.* COMMON) bss_end = .; } > RAM

  end = bss_end;  /* The C library's heap starts here. */
  stack_end = ORIGIN(RAM) + LENGTH(RAM);
}
