# HTTP itself, whatever is served over it.
braid_library(http SOURCES http_message.cc http_session.cc request_parser.cc LINKS braid::session)

add_subdirectory(api)
