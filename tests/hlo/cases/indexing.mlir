// A variadic scatter in promoted types. Of a window that is partly outside, the rest is kept.
func.func @main() {
  %a = stablehlo.constant dense<100> : tensor<4xi8>
  %b = stablehlo.constant dense<[1.0, 2.0, 3.0, 4.0]> : tensor<4xf32>
  %at = stablehlo.constant dense<[-1, 3, 0, 9223372036854775807]> : tensor<4xi64>
  %u = stablehlo.constant dense<[[1, 100], [50, 1], [7, 8], [1, 1]]> : tensor<4x2xi8>
  %v = stablehlo.convert %u : (tensor<4x2xi8>) -> tensor<4x2xf32>
  %r:2 = "stablehlo.scatter"(%a, %b, %at, %u, %v) ({
    ^bb0(%a0: tensor<i32>, %b0: tensor<f32>, %a1: tensor<i32>, %b1: tensor<f32>):
    %s = stablehlo.add %a0, %a1 : tensor<i32>
    stablehlo.return %s, %b1 : tensor<i32>, tensor<f32>
  }) {scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [1], scatter_dims_to_operand_dims = [0], index_vector_dim = 1>} : (tensor<4xi8>, tensor<4xf32>, tensor<4xi64>, tensor<4x2xi8>, tensor<4x2xf32>) -> (tensor<4xi32>, tensor<4xf32>)
  check.expect_eq_const %r#0, dense<[207, 108, 100, 150]> : tensor<4xi32>
  check.expect_eq_const %r#1, dense<[7.0, 8.0, 3.0, 50.0]> : tensor<4xf32>
  check.expect_eq_const %b, dense<[1.0, 2.0, 3.0, 4.0]> : tensor<4xf32>
  return
}

// -----

// Rows on the library's kernel, with index vectors along the first dimension.
func.func @main() {
  %table = stablehlo.iota dim = 0 : tensor<3x2xf32>
  %at = stablehlo.constant dense<[[2, 2, 3]]> : tensor<1x3xi32>
  %u = stablehlo.constant dense<[[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]]> : tensor<2x3xf32>
  %r = "stablehlo.scatter"(%table, %at, %u) ({
    ^bb0(%old: tensor<f32>, %new: tensor<f32>):
    %s = stablehlo.add %old, %new : tensor<f32>
    stablehlo.return %s : tensor<f32>
  }) {scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [0], inserted_window_dims = [0], scatter_dims_to_operand_dims = [0]>} : (tensor<3x2xf32>, tensor<1x3xi32>, tensor<2x3xf32>) -> tensor<3x2xf32>
  check.expect_eq_const %r, dense<[[0.0, 0.0], [1.0, 1.0], [5.0, 11.0]]> : tensor<3x2xf32>
  return
}

// -----

// A batched gather of a transposed operand. The largest unsigned index is clamped to the end.
func.func @main() {
  %x = stablehlo.constant dense<[[1, 5], [2, 6], [3, 7], [4, 8]]> : tensor<4x2xi32>
  %t = stablehlo.transpose %x, dims = [1, 0] : (tensor<4x2xi32>) -> tensor<2x4xi32>
  %at = stablehlo.constant dense<[18446744073709551615, 1]> : tensor<2xui64>
  %r = "stablehlo.gather"(%t, %at) {dimension_numbers = #stablehlo.gather<offset_dims = [0], operand_batching_dims = [0], start_indices_batching_dims = [0], start_index_map = [1], index_vector_dim = 1>, slice_sizes = dense<[1, 2]> : tensor<2xi64>} : (tensor<2x4xi32>, tensor<2xui64>) -> tensor<2x2xi32>
  check.expect_eq_const %r, dense<[[3, 6], [4, 7]]> : tensor<2x2xi32>
  return
}

// -----

// The initial value takes part in every window, also in one that is all padding.
func.func @main() {
  %x = stablehlo.constant dense<[[1.0, 9.0, 2.0, 3.0, 7.0]]> : tensor<1x5xf32>
  %four = stablehlo.constant dense<4.0> : tensor<f32>
  %a = "stablehlo.reduce_window"(%x, %four) ({
    ^bb0(%l: tensor<f32>, %m: tensor<f32>):
    %s = stablehlo.maximum %l, %m : tensor<f32>
    stablehlo.return %s : tensor<f32>
  }) {window_dimensions = array<i64: 1, 2>} : (tensor<1x5xf32>, tensor<f32>) -> tensor<1x4xf32>
  %b = "stablehlo.reduce_window"(%x, %four) ({
    ^bb0(%l: tensor<f32>, %m: tensor<f32>):
    %s = stablehlo.maximum %l, %m : tensor<f32>
    stablehlo.return %s : tensor<f32>
  }) {window_dimensions = array<i64: 1, 2>, window_strides = array<i64: 1, 2>, padding = dense<[[0, 0], [2, -1]]> : tensor<2x2xi64>} : (tensor<1x5xf32>, tensor<f32>) -> tensor<1x3xf32>
  %c = "stablehlo.reduce_window"(%x, %four) ({
    ^bb0(%l: tensor<f32>, %m: tensor<f32>):
    %s = stablehlo.add %l, %m : tensor<f32>
    stablehlo.return %s : tensor<f32>
  }) {window_dimensions = array<i64: 1, 5>, padding = dense<[[0, 0], [4, 0]]> : tensor<2x2xi64>} : (tensor<1x5xf32>, tensor<f32>) -> tensor<1x5xf32>
  check.expect_eq_const %a, dense<[[9.0, 9.0, 4.0, 7.0]]> : tensor<1x4xf32>
  check.expect_eq_const %b, dense<[[4.0, 9.0, 4.0]]> : tensor<1x3xf32>
  check.expect_eq_const %c, dense<[[21.0, 26.0, 24.0, 23.0, 26.0]]> : tensor<1x5xf32>
  return
}

// -----

// Padding is never selected.
func.func @main() {
  %x = stablehlo.constant dense<[-3, -1, -2, -2]> : tensor<4xi32>
  %source = stablehlo.constant dense<[1, 10, 100, 1000, 10000, 100000]> : tensor<6xi32>
  %two = stablehlo.constant dense<2> : tensor<i32>
  %r = "stablehlo.select_and_scatter"(%x, %source, %two) ({
    ^bb0(%l: tensor<i32>, %m: tensor<i32>):
    %s = stablehlo.compare GE, %l, %m : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %s : tensor<i1>
  }, {
    ^bb0(%l: tensor<i32>, %m: tensor<i32>):
    %s = stablehlo.add %l, %m : tensor<i32>
    stablehlo.return %s : tensor<i32>
  }) {window_dimensions = array<i64: 2>, padding = dense<[[1, 2]]> : tensor<1x2xi64>} : (tensor<4xi32>, tensor<6xi32>, tensor<i32>) -> tensor<4xi32>
  check.expect_eq_const %r, dense<[3, 112, 1002, 10002]> : tensor<4xi32>
  return
}
