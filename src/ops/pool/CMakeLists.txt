target_sources(rankfold_ops PRIVATE variants.cpp)
