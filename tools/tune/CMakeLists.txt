add_library(rankfold_tool_tune STATIC contest.cpp referee.cpp report.cpp rules.cpp store.cpp
                                      survey.cpp tune.cpp)
# Only the contest is timed.
set_source_files_properties(report.cpp rules.cpp store.cpp survey.cpp tune.cpp
                            PROPERTIES COMPILE_OPTIONS -O0)
target_link_libraries(rankfold_tool_tune PUBLIC rankfold_tool_bench rankfold_tool_catalogue
                                         PRIVATE rankfold_tool_draft rankfold_tool_run)
