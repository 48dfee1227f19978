add_library(braid_consumer INTERFACE)
add_library(braid::consumer ALIAS braid_consumer)
target_link_libraries(braid_consumer INTERFACE braid::client)
target_include_directories(braid_consumer INTERFACE include)
