braid_test(http SOURCES http_routes_test.cc LINKS braid::http_routes)
