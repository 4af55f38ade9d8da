target_sources(rankfold_ops PRIVATE gather.cpp pool.cpp run.cpp scatter.cpp work.cpp)
