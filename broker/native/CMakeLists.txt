braid_library(native SOURCES hello.cc native_session.cc LINKS braid::control braid::session)
target_compile_definitions(braid_native PRIVATE BRAID_VERSION="${PROJECT_VERSION}")
