add_subdirectory(config)
add_subdirectory(http)
