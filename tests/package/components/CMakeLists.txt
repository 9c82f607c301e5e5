# A folder of its own, and a link through another target, since that is how a real project uses the components.
foreach(component IN LISTS LINKED)
  add_library(uses_${component} INTERFACE)
  target_link_libraries(uses_${component} INTERFACE $<BUILD_INTERFACE:reflir::${component}>)
  add_library(${component} OBJECT ${component}.cpp)
  target_link_libraries(${component} PRIVATE uses_${component})
endforeach()
