# colcon runs this on a robot, and setup.py runs it for pip.
cmake_minimum_required(VERSION 3.21)
project(sav_ros)

# First, so that ament takes this interpreter too: an active venv's, if there is one.
find_package(Python3 REQUIRED COMPONENTS Interpreter)
find_package(ament_cmake REQUIRED)
find_package(rosidl_default_generators REQUIRED)
set(message_packages builtin_interfaces geometry_msgs sensor_msgs std_msgs)
foreach(package IN LISTS message_packages)
  find_package(${package} REQUIRED)
endforeach()

# ROS's pip wheels name include folders of the machine that built them.
get_directory_property(imported IMPORTED_TARGETS)
list(FILTER imported INCLUDE REGEX "rosidl_generator_py$")
foreach(target IN LISTS imported)
  get_target_property(folders ${target} INTERFACE_INCLUDE_DIRECTORIES)
  if(folders)
    list(FILTER folders EXCLUDE REGEX "^/opt/python/cp3")
    set_target_properties(${target} PROPERTIES INTERFACE_INCLUDE_DIRECTORIES "${folders}")
  endif()
endforeach()

file(GLOB interfaces CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} msg/*.msg srv/*.srv)
rosidl_generate_interfaces(${PROJECT_NAME} ${interfaces} DEPENDENCIES ${message_packages})

install(DIRECTORY launch config DESTINATION share/${PROJECT_NAME} PATTERN __pycache__ EXCLUDE)
install(FILES sav_ros/fastdds.xml DESTINATION share/${PROJECT_NAME}/config)

set(nodes stereo_node point_match_node demo_camera replay_node)
if(SAV_PIP_BUILD)
  # pip installs the Python package and makes bin/NAME, but leaves a data file's shebang alone.
  foreach(name IN LISTS nodes)
    configure_file(cmake/forward.sh.in programs/${name} @ONLY)
  endforeach()
else()
  # rosidl has installed a Python package of this name already, so ours goes into the same folder.
  install(
    DIRECTORY sav_ros/ DESTINATION ${PYTHON_INSTALL_DIR}/${PROJECT_NAME} PATTERN __pycache__ EXCLUDE)
  # The programs run in install.sh's venv, which a later plain `colcon build` finds beside build/.
  get_filename_component(in_workspace ${PROJECT_BINARY_DIR}/../../sav_ros_venv/bin/python ABSOLUTE)
  if(NOT SAV_ROS_PYTHON AND EXISTS ${in_workspace})
    set(SAV_ROS_PYTHON ${in_workspace})
  elseif(NOT SAV_ROS_PYTHON)
    set(SAV_ROS_PYTHON ${Python3_EXECUTABLE})
  endif()
  foreach(name IN LISTS nodes)
    set(module sav_ros.nodes.${name})
    configure_file(cmake/program.py.in programs/${name} @ONLY)
  endforeach()
  set(module sav_ros.cli)
  configure_file(cmake/program.py.in sav @ONLY)
  install(PROGRAMS ${PROJECT_BINARY_DIR}/sav DESTINATION bin)
endif()
list(TRANSFORM nodes PREPEND ${PROJECT_BINARY_DIR}/programs/)
install(PROGRAMS ${nodes} DESTINATION lib/${PROJECT_NAME})

ament_export_dependencies(rosidl_default_runtime)
ament_package()
