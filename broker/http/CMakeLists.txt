braid_library(http_routes SOURCES http_message.cc http_routes.cc LINKS braid::config braid::protocol)
braid_library(http ASIO SOURCES http_connection.cc LINKS braid::http_routes)
