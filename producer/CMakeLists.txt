braid_library(producer SOURCES accumulator.cc batch.cc delivery.cc engine.cc producer.cc LINKS braid::client)
target_include_directories(braid_producer PUBLIC include)
