add_library(braid_producer INTERFACE)
add_library(braid::producer ALIAS braid_producer)
target_link_libraries(braid_producer INTERFACE braid::client)
target_include_directories(braid_producer INTERFACE include)
