/* The board has megabytes, but the firmware is given only CODE_SIZE and RAM_SIZE, so that the link fails if it
   outgrows them. wasm/cmake/firmware.cmake defines those, with STACK_SIZE. */
MEMORY {
  /* A credential is written here for each device, so that all can have the same firmware. */
  CREDENTIAL (r) : ORIGIN = CODE_SIZE, LENGTH = 16K
  CODE (rx) : ORIGIN = 0, LENGTH = CODE_SIZE
  RAM (rw) : ORIGIN = 0x20000000, LENGTH = RAM_SIZE
}

ENTRY(on_reset)

SECTIONS {
  .text : {
    flash_start = .;
    KEEP(*(.vectors))
    *(.text .text.* .rodata .rodata.*)
    . = ALIGN(8);
  } > CODE

  /* The stack comes first, so that an overflow runs off the bottom of RAM instead of reaching data. */
  .stack (NOLOAD) : {
    stack_start = .;
    . += STACK_SIZE;
    stack_end = .;
  } > RAM

  .data : {
    data_start = .;
    *(.data .data.*)
    . = ALIGN(8);
    data_end = .;
  } > RAM AT > CODE
  data_in_flash = LOADADDR(.data);

  .bss (NOLOAD) : {
    *(.bss .bss.* COMMON)
    . = ALIGN(8);
    bss_end = .;
  } > RAM

  heap_start = bss_end;
  heap_end = ORIGIN(RAM) + LENGTH(RAM);
  credential_start = ORIGIN(CREDENTIAL);
  credential_end = ORIGIN(CREDENTIAL) + LENGTH(CREDENTIAL);

  /* Nothing here throws, unwinds or needs a constructor. */
  /DISCARD/ : { *(.ARM.exidx* .ARM.extab* .init_array*) }
}

