add_library(rankfold_proof STATIC call.cpp meaning.cpp proof.cpp)
target_include_directories(rankfold_proof PUBLIC ${PROJECT_SOURCE_DIR}/tools)
target_link_libraries(rankfold_proof PUBLIC rankfold_algorithms rankfold_verifier)
