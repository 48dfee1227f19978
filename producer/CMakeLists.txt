braid_library(producer
  SOURCES accumulator.cc batch.cc delivery.cc engine.cc producer.cc router.cc
  LINKS braid::client braid::key_path)
target_include_directories(braid_producer PUBLIC include)

if(BRAID_TESTS)
  braid_program(send_readings SOURCES examples/send_readings.cc LINKS braid::producer)
endif()
