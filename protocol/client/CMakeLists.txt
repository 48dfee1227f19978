add_library(braid_client INTERFACE)
add_library(braid::client ALIAS braid_client)
target_link_libraries(braid_client INTERFACE braid::protocol)
