find_package(Catch2 2 REQUIRED CONFIG)
find_package(rapidcheck REQUIRED CONFIG)

add_subdirectory(support)

# One program for each folder. Test code is not optimised: it compiles in a third of the time.
function(braid_test name)
  cmake_parse_arguments(ARG "" "" "SOURCES;LINKS" ${ARGN})
  add_executable(${name}_test ${ARG_SOURCES})
  target_link_libraries(${name}_test PRIVATE braid_test_main ${ARG_LINKS})
  if(BRAID_PRECOMPILE)
    target_precompile_headers(${name}_test REUSE_FROM braid_headers_test)
  endif()
  add_test(NAME ${name} COMMAND ${name}_test)
  set_tests_properties(${name} PROPERTIES TIMEOUT 900 ENVIRONMENT "BRAID_BINARY=${PROJECT_BINARY_DIR}/braid")
endfunction()

file(GLOB test_folders CONFIGURE_DEPENDS */CMakeLists.txt)
list(FILTER test_folders EXCLUDE REGEX "/support/")
foreach(file IN LISTS test_folders)
  get_filename_component(folder ${file} DIRECTORY)
  add_subdirectory(${folder})
endforeach()
