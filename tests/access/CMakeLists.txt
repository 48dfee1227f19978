braid_test(access SOURCES credentials_test.cc key_ring_test.cc LINKS braid::auth)
