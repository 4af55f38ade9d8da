// Every way to write a constant.
!pair = tensor<2xf32>
#ones = dense<1.0> : !pair
func.func @main() {
  %a = stablehlo.constant dense<"0x0000803F"> : !pair
  %b = "stablehlo.constant"() {value = #ones} : () -> !pair
  check.expect_eq %a, %b : !pair
  %c = stablehlo.constant dense<[0xFF800000, 1.0e+999, -1.0E-999]> : tensor<3xf32>
  %bits = stablehlo.bitcast_convert %c : (tensor<3xf32>) -> tensor<3xui32>
  check.expect_eq_const %bits, dense<"0x000080FF0000807F00000080"> : tensor<3xui32>
  %d = stablehlo.constant dense<"0x0502"> : tensor<10xi1>
  check.expect_eq_const %d, dense<[1, 0, true, false, 0, 0, 0, 0, 0, 1]> : tensor<10xi1>
  %e = stablehlo.constant dense<[255, -128, 0x7F]> : tensor<3xi8>
  check.expect_eq_const %e, dense<[-1, 128, 127]> : tensor<3xsi8>
  %f = stablehlo.constant dense<[(3.0, -4.0)]> : tensor<1xcomplex<f64>>
  %size = stablehlo.abs %f : (tensor<1xcomplex<f64>>) -> tensor<1xf64>
  check.expect_almost_eq_const %size, dense<5.05> : tensor<1xf64> {tolerance = 0.1 : f64}
  %g = stablehlo.constant dense<[[], []]> : tensor<2x0xi32>
  check.expect_eq_const %g, dense<> : tensor<2x0xi32>
  return
}

// -----

// Types of less than a byte.
func.func @main() {
  %a = stablehlo.constant dense<[7, -8, -1]> : tensor<3xi4>
  %one = stablehlo.constant dense<1> : tensor<3xi4>
  %sum = stablehlo.add %a, %one : tensor<3xi4>
  check.expect_eq_const %sum, dense<[-8, -7, 0]> : tensor<3xi4>
  %shifted = stablehlo.shift_right_logical %a, %one : tensor<3xi4>
  check.expect_eq_const %shifted, dense<[3, 4, 7]> : tensor<3xi4>
  %byte = stablehlo.constant dense<0x2F> : tensor<ui8>
  %halves = stablehlo.bitcast_convert %byte : (tensor<ui8>) -> tensor<2xf4E2M1FN>
  %wide = stablehlo.convert %halves : (tensor<2xf4E2M1FN>) -> tensor<2xf32>
  check.expect_eq_const %wide, dense<[-6.0, 1.0]> : tensor<2xf32>
  %far = stablehlo.constant dense<[-9.0, 300.0]> : tensor<2xf32>
  %ends = stablehlo.convert %far : (tensor<2xf32>) -> tensor<2xi4>
  check.expect_eq_const %ends, dense<[-8, 7]> : tensor<2xi4>
  %scales = stablehlo.constant dense<[0.1, 3.2]> : tensor<2xf8E8M0FNU>
  check.expect_eq_const %scales, dense<[0x7C, 0x81]> : tensor<2xf8E8M0FNU>
  return
}

// -----

// Zeros and NaNs in order.
func.func @main() {
  %a = stablehlo.constant dense<[-0.0, 0x7FC00000, 0xFFC00000]> : tensor<3xf32>
  %b = stablehlo.constant dense<0.0> : tensor<3xf32>
  %less = stablehlo.compare LT, %a, %b, TOTALORDER : (tensor<3xf32>, tensor<3xf32>) -> tensor<3xi1>
  check.expect_eq_const %less, dense<[true, false, true]> : tensor<3xi1>
  %weak = stablehlo.compare GE, %a, %b, WEAKORDER : (tensor<3xf32>, tensor<3xf32>) -> tensor<3xi1>
  check.expect_eq_const %weak, dense <true> : tensor <3 x i1>
  %least = stablehlo.minimum %b, %a : tensor<3xf32>
  %one = stablehlo.constant dense<1.0> : tensor<3xf32>
  %signs = stablehlo.divide %one, %least : tensor<3xf32>
  check.expect_eq_const %signs, dense<[0xFF800000, 0x7FC00000, 0x7FC00000]> : tensor<3xf32>
  return
}

// -----

// Long reductions: narrow floats add up in f32, and a body that keeps its right side sees the last.
func.func @main() {
  %ones = stablehlo.constant dense<1.0> : tensor<2x1001xbf16>
  %zero = stablehlo.constant dense<0.0> : tensor<bf16>
  %sum = stablehlo.reduce(%ones init: %zero) applies stablehlo.add across dimensions = [1] : (tensor<2x1001xbf16>, tensor<bf16>) -> tensor<2xbf16>
  check.expect_eq_const %sum, dense<1000.0> : tensor<2xbf16>
  %n = stablehlo.iota dim = 0 : tensor<135xi32>
  %none = stablehlo.constant dense<-1> : tensor<i32>
  %ends:2 = stablehlo.reduce(%n init: %none), (%n init: %none) across dimensions = [0] : (tensor<135xi32>, tensor<135xi32>, tensor<i32>, tensor<i32>) -> (tensor<i32>, tensor<i32>)
   reducer(%a0: tensor<i32>, %a1: tensor<i32>) (%b0: tensor<i32>, %b1: tensor<i32>) {
    %is_new = stablehlo.compare EQ, %b0, %none : (tensor<i32>, tensor<i32>) -> tensor<i1>
    %first = stablehlo.select %is_new, %b1, %b0 : tensor<i1>, tensor<i32>
    stablehlo.return %a1, %first : tensor<i32>, tensor<i32>
  }
  check.expect_eq_const %ends#0, dense<134> : tensor<i32>
  check.expect_eq_const %ends#1, dense<0> : tensor<i32>
  return
}

// -----

// Views, and a change in place that must not reach them.
func.func @main() {
  %n = stablehlo.iota dim = 0 : tensor<6xi32>
  %m = stablehlo.reshape %n : (tensor<6xi32>) -> tensor<2x3xi32>
  %back = stablehlo.reverse %m, dims = [1] : tensor<2x3xi32>
  %nine = stablehlo.constant dense<9> : tensor<i32>
  %cell = stablehlo.broadcast %nine, sizes = [1, 1] : (tensor<i32>) -> tensor<1x1xi32>
  %set = stablehlo.dynamic_update_slice %m, %cell, %nine, %nine : (tensor<2x3xi32>, tensor<1x1xi32>, tensor<i32>, tensor<i32>) -> tensor<2x3xi32>
  %both = stablehlo.dot_general %set, %back, contracting_dims = [1] x [1] : (tensor<2x3xi32>, tensor<2x3xi32>) -> tensor<2x2xi32>
  check.expect_eq_const %both, dense<[[1, 10], [10, 58]]> : tensor<2x2xi32>
  %padded = stablehlo.pad %back, %nine, low = [0, -1], high = [0, 1], interior = [0, 1] : (tensor<2x3xi32>, tensor<i32>) -> tensor<2x5xi32>
  %cut = stablehlo.slice %padded [1:2, 1:5:2] : (tensor<2x5xi32>) -> tensor<1x2xi32>
  check.expect_eq_const %cut, dense<[[4, 3]]> : tensor<1x2xi32>
  return
}

// -----

// A map whose body branches, and a sort.
func.func @main() {
  %x = stablehlo.constant dense<[3, -4, 1]> : tensor<3xi32>
  %sizes = "stablehlo.map"(%x) ({
    ^bb0(%a: tensor<i32>):
    %b = "stablehlo.case"(%a) ({
      stablehlo.return %a : tensor<i32>
    }, {
      stablehlo.return %a : tensor<i32>
    }, {
      %c = stablehlo.negate %a : tensor<i32>
      stablehlo.return %c : tensor<i32>
    }) : (tensor<i32>) -> tensor<i32>
    stablehlo.return %b : tensor<i32>
  }) {dimensions = array<i64: 0>} : (tensor<3xi32>) -> tensor<3xi32>
  %sorted:2 = "stablehlo.sort"(%sizes, %x) ({
    ^bb0(%a: tensor<i32>, %b: tensor<i32>, %c: tensor<i32>, %d: tensor<i32>):
    %s = stablehlo.compare GT, %a, %b : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %s : tensor<i1>
  }) : (tensor<3xi32>, tensor<3xi32>) -> (tensor<3xi32>, tensor<3xi32>)
  check.expect_eq_const %sorted#0, dense<[4, 1, -3]> : tensor<3xi32>
  check.expect_eq_const %sorted#1, dense<[-4, 1, 3]> : tensor<3xi32>
  return
}

// -----

// Collatz's steps from 6, by a loop, a branch and a call.
func.func private @next(%n: tensor<i32>) -> tensor<i32> {
  %one = stablehlo.constant dense<1> : tensor<i32>
  %low = stablehlo.and %n, %one : tensor<i32>
  %is_odd = stablehlo.convert %low : (tensor<i32>) -> tensor<i1>
  %r = "stablehlo.if"(%is_odd) ({
    %three = stablehlo.constant dense<3> : tensor<i32>
    %tripled = stablehlo.multiply %n, %three : tensor<i32>
    %up = stablehlo.add %tripled, %one : tensor<i32>
    stablehlo.return %up : tensor<i32>
  }, {
    %down = stablehlo.shift_right_arithmetic %n, %one : tensor<i32>
    stablehlo.return %down : tensor<i32>
  }) : (tensor<i1>) -> tensor<i32>
  return %r : tensor<i32>
}
func.func @count() {
  %one = stablehlo.constant dense<1> : tensor<i32>
  %six = stablehlo.constant dense<6> : tensor<i32>
  %end:2 = stablehlo.while(%n = %six, %steps = %one) : tensor<i32>, tensor<i32> cond {
    %goes_on = stablehlo.compare NE, %n, %one : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %goes_on : tensor<i1>
  } do {
    %m = func.call @next(%n) : (tensor<i32>) -> tensor<i32>
    %more = stablehlo.add %steps, %one : tensor<i32>
    stablehlo.return %m, %more : tensor<i32>, tensor<i32>
  }
  %nine = stablehlo.constant dense<9> : tensor<i32>
  stablehlo.custom_call @check.expect_eq(%end#1, %nine) : (tensor<i32>, tensor<i32>) -> ()
  return
}
