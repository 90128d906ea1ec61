# The Node addon, itls-native. It runs agreement jobs and two ciphers, and so needs nothing of the handshake.

find_sources(job_sources wasm ONLY "^wasm/(common|crypto|identity)/" EXCEPT "/field/${unused_kernel}/")
add_library(itls_job OBJECT EXCLUDE_FROM_ALL ${job_sources} ports/node/addon.c)
target_link_libraries(itls_job PUBLIC itls_own_code)
target_include_directories(itls_job SYSTEM PUBLIC ${ITLS_NODE_API_HEADERS})

function(add_addon name)
  add_library(${name} MODULE EXCLUDE_FROM_ALL ${ARGN})
  set_target_properties(${name} PROPERTIES PREFIX "" SUFFIX .node LINKER_LANGUAGE C)
  target_link_libraries(${name} PRIVATE itls_job itls_mcl itls_aws_lc)
  # Node-API's functions are those of the process that loads it.
  target_link_options(${name} PRIVATE -pthread
    $<IF:$<PLATFORM_ID:Darwin>,LINKER:-undefined$<COMMA>dynamic_lookup,LINKER:-z$<COMMA>now$<COMMA>-z$<COMMA>nodelete>)
endfunction()

add_addon(itls-native ports/node/exports.c ports/node/ciphers.c)
add_addon(itls-probe ${CHECKOUT}/scripts/bench/probe.c ${CHECKOUT}/scripts/bench/probe-addon.c)
