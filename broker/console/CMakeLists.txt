braid_embed(console ConsoleFiles ${CMAKE_CURRENT_SOURCE_DIR}/www ${BRAID_CHART_JS})
