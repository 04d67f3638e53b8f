# Packs the Python module's sources, with those of the library that it links, as one file for pip.
# Usage: cmake -DROOT=CHECKOUT -DOUTPUT=FILE -P python_package.cmake
set(stage ${OUTPUT}.stage)
set(package ${stage}/jitlamp-python)
set(adapter ${ROOT}/adapters/python)
file(REMOVE_RECURSE ${stage})
file(COPY ${adapter}/jitlamp ${adapter}/native ${adapter}/pyproject.toml ${adapter}/setup.py
  ${adapter}/_jitlamp_child.py ${adapter}/jitlamp.pth ${ROOT}/include ${ROOT}/LICENSE
  DESTINATION ${package} PATTERN __pycache__ EXCLUDE PATTERN *.so EXCLUDE)
file(COPY ${ROOT}/src/base ${ROOT}/src/format DESTINATION ${package}/src)
file(COPY ${ROOT}/src/runtime/heap DESTINATION ${package}/src/runtime)
execute_process(COMMAND ${CMAKE_COMMAND} -E tar czf ${OUTPUT} jitlamp-python
  WORKING_DIRECTORY ${stage} COMMAND_ERROR_IS_FATAL ANY)
file(REMOVE_RECURSE ${stage})
