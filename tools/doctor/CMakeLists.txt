add_library(rankfold_tool_doctor STATIC advice.cpp doctor.cpp facts.cpp pairs.cpp report.cpp)
# The time is spent in the library.
target_compile_options(rankfold_tool_doctor PRIVATE -O0)
target_link_libraries(rankfold_tool_doctor PUBLIC rankfold rankfold_tool_run)
