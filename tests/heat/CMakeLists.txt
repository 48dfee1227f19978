braid_test(heat SOURCES copies_test.cc sketch_test.cc ../keys/key_rig.cc LINKS braid_log_rig braid::hub)
