rankfold_test(kernel_tests
  SOURCES copy_test.cpp exhaustive_test.cpp fold_test.cpp harness.cpp reduction_test.cpp
          rules_test.cpp scale_and_mode_test.cpp
  USES rankfold_kernels rankfold_reference
  LABEL kernels OPTIMISED)
