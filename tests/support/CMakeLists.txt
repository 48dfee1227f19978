add_library(braid_test_options INTERFACE)
target_link_libraries(braid_test_options INTERFACE braid_base Catch2::Catch2 rapidcheck)
target_compile_options(braid_test_options INTERFACE -O0)

if(BRAID_PRECOMPILE)
  braid_precompiled(braid_headers_test <catch2/catch.hpp> <rapidcheck.h>)
  target_link_libraries(braid_headers_test PRIVATE braid_test_options)
endif()

add_library(braid_test_main STATIC main.cc)
target_link_libraries(braid_test_main PUBLIC braid_test_options braid::protocol)

# For tests of the SDKs against the real binary.
add_library(braid_test_broker STATIC broker_process.cc certificate.cc child_process.cc loopback_server.cc)
target_link_libraries(braid_test_broker PUBLIC braid_test_options braid::producer braid::consumer braid::certificates)
if(BRAID_PRECOMPILE)
  target_precompile_headers(braid_test_broker REUSE_FROM braid_headers_test)
endif()
