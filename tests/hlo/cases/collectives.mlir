// Two replicas of two partitions. Rank r starts with 10^r.
func.func @ranks() {
  %r = stablehlo.replica_id : tensor<ui32>
  %p = stablehlo.partition_id : tensor<ui32>
  %two_r = stablehlo.add %r, %r : tensor<ui32>
  %rank = stablehlo.add %two_r, %p : tensor<ui32>
  %powers = stablehlo.constant dense<[1, 10, 100, 1000]> : tensor<4xi32>
  %x = stablehlo.dynamic_slice %powers, %rank, sizes = [1] : (tensor<4xi32>, tensor<ui32>) -> tensor<1xi32>
  %a = "stablehlo.all_gather"(%x) {all_gather_dim = 0, replica_groups = dense<[[1, 0]]> : tensor<1x2xi64>} : (tensor<1xi32>) -> tensor<2xi32>
  %b = "stablehlo.all_gather"(%x) {all_gather_dim = 0, replica_groups = dense<> : tensor<0x0xi64>, channel_handle = #stablehlo.channel_handle<handle = 1, type = 0>} : (tensor<1xi32>) -> tensor<4xi32>
  %c = "stablehlo.collective_permute"(%x) {source_target_pairs = dense<[[1, 0]]> : tensor<1x2xi64>, channel_handle = #stablehlo.channel_handle<handle = 1, type = 0>} : (tensor<1xi32>) -> tensor<1xi32>
  %d = "stablehlo.collective_permute"(%x) {source_target_pairs = dense<[[1, 1]]> : tensor<1x2xi64>} : (tensor<1xi32>) -> tensor<1xi32>
  %e = "stablehlo.all_reduce"(%x) ({
    ^bb0(%l: tensor<i32>, %m: tensor<i32>):
    %s = stablehlo.add %m, %l : tensor<i32>
    stablehlo.return %s : tensor<i32>
  }) {replica_groups = dense<[[3, 0, 1], [2, -1, -1]]> : tensor<2x3xi64>, use_global_device_ids, channel_handle = #stablehlo.channel_handle<handle = 1, type = 0>} : (tensor<1xi32>) -> tensor<1xi32>
  %all = stablehlo.concatenate %a, %b, %c, %d, %e, dim = 0 : (tensor<2xi32>, tensor<4xi32>, tensor<1xi32>, tensor<1xi32>, tensor<1xi32>) -> tensor<9xi32>
  %table = stablehlo.constant dense<[[100, 1, 1, 100, 10, 1000, 10, 0, 1011], [1000, 10, 1, 100, 10, 1000, 0, 0, 1011], [100, 1, 1, 100, 10, 1000, 1000, 100, 100], [1000, 10, 1, 100, 10, 1000, 0, 1000, 1011]]> : tensor<4x9xi32>
  %zero = stablehlo.constant dense<0> : tensor<ui32>
  %row = stablehlo.dynamic_slice %table, %rank, %zero, sizes = [1, 9] : (tensor<4x9xi32>, tensor<ui32>, tensor<ui32>) -> tensor<1x9xi32>
  %own = stablehlo.reshape %row : (tensor<1x9xi32>) -> tensor<9xi32>
  check.expect_eq %all, %own : tensor<9xi32>
  return
}
func.func @main() {
  "interpreter.run_parallel"() {programs = [[@ranks, @ranks], [@ranks, @ranks]]} : () -> ()
  return
}

// -----

// A body that does not commute is applied in the order of the group, and may use outer values.
func.func @digits(%x: tensor<2xi32>, %base: tensor<i32>) -> tensor<2xi32> {
  %y = "stablehlo.all_reduce"(%x) ({
    ^bb0(%l: tensor<i32>, %m: tensor<i32>):
    %shifted = stablehlo.multiply %l, %base : tensor<i32>
    %s = stablehlo.add %shifted, %m : tensor<i32>
    stablehlo.return %s : tensor<i32>
  }) {replica_groups = dense<[[1, 0]]> : tensor<1x2xi64>} : (tensor<2xi32>) -> tensor<2xi32>
  return %y : tensor<2xi32>
}
func.func @main() {
  %a = stablehlo.constant dense<[1, 2]> : tensor<2xi32>
  %b = stablehlo.constant dense<[3, 4]> : tensor<2xi32>
  %ten = stablehlo.constant dense<10> : tensor<i32>
  %r:2 = "interpreter.run_parallel"(%a, %ten, %b, %ten) {programs = [[@digits], [@digits]]} : (tensor<2xi32>, tensor<i32>, tensor<2xi32>, tensor<i32>) -> (tensor<2xi32>, tensor<2xi32>)
  check.expect_eq_const %r#0, dense<[31, 42]> : tensor<2xi32>
  check.expect_eq %r#0, %r#1 : tensor<2xi32>
  return
}

// -----

// Promotion, signs, and narrow floats that are rounded only once.
func.func @types(%bytes: tensor<3xui8>, %half: tensor<bf16>) -> (tensor<1xi32>, tensor<3xui8>, tensor<bf16>) {
  %sum = "stablehlo.reduce_scatter"(%bytes) ({
    ^bb0(%l: tensor<i32>, %m: tensor<i32>):
    %s = stablehlo.add %l, %m : tensor<i32>
    stablehlo.return %s : tensor<i32>
  }) {scatter_dimension = 0, replica_groups = dense<[[0, 1, 2]]> : tensor<1x3xi64>} : (tensor<3xui8>) -> tensor<1xi32>
  %most = "stablehlo.all_reduce"(%bytes) ({
    ^bb0(%l: tensor<ui8>, %m: tensor<ui8>):
    %s = stablehlo.maximum %l, %m : tensor<ui8>
    stablehlo.return %s : tensor<ui8>
  }) {replica_groups = dense<[[0, 1, 2]]> : tensor<1x3xi64>} : (tensor<3xui8>) -> tensor<3xui8>
  %total = "stablehlo.all_reduce"(%half) ({
    ^bb0(%l: tensor<bf16>, %m: tensor<bf16>):
    %s = stablehlo.add %l, %m : tensor<bf16>
    stablehlo.return %s : tensor<bf16>
  }) {replica_groups = dense<[[0, 1, 2]]> : tensor<1x3xi64>} : (tensor<bf16>) -> tensor<bf16>
  return %sum, %most, %total : tensor<1xi32>, tensor<3xui8>, tensor<bf16>
}
func.func @main() {
  %a = stablehlo.constant dense<[200, 1, 255]> : tensor<3xui8>
  %b = stablehlo.constant dense<[100, 2, 3]> : tensor<3xui8>
  %big = stablehlo.constant dense<256.0> : tensor<bf16>
  %one = stablehlo.constant dense<1.0> : tensor<bf16>
  %r:9 = "interpreter.run_parallel"(%a, %big, %b, %one, %b, %one) {programs = [[@types], [@types], [@types]]} : (tensor<3xui8>, tensor<bf16>, tensor<3xui8>, tensor<bf16>, tensor<3xui8>, tensor<bf16>) -> (tensor<1xi32>, tensor<3xui8>, tensor<bf16>, tensor<1xi32>, tensor<3xui8>, tensor<bf16>, tensor<1xi32>, tensor<3xui8>, tensor<bf16>)
  check.expect_eq_const %r#0, dense<400> : tensor<1xi32>
  check.expect_eq_const %r#6, dense<261> : tensor<1xi32>
  check.expect_eq_const %r#4, dense<[200, 2, 255]> : tensor<3xui8>
  check.expect_eq_const %r#8, dense<258.0> : tensor<bf16>
  return
}

// -----

// Roots are places in the group, and a rank outside it gets zeros.
func.func @rooted(%x: tensor<2xf32>) -> tensor<8xf32> {
  %roots = stablehlo.constant dense<[1, 0]> : tensor<2xi32>
  %y:2 = "stablehlo.collective_reduce"(%x, %x, %roots) ({
    ^bb0(%l: tensor<f32>, %m: tensor<f32>):
    %s = stablehlo.multiply %l, %m : tensor<f32>
    stablehlo.return %s : tensor<f32>
  }) {replica_groups = dense<[[2, 0]]> : tensor<1x2xi64>, has_dynamic_root} : (tensor<2xf32>, tensor<2xf32>, tensor<2xi32>) -> (tensor<2xf32>, tensor<2xf32>)
  %z:2 = "stablehlo.collective_broadcast"(%x, %x, %roots) {replica_groups = dense<[[2, 0]]> : tensor<1x2xi64>, has_dynamic_root = true} : (tensor<2xf32>, tensor<2xf32>, tensor<2xi32>) -> (tensor<2xf32>, tensor<2xf32>)
  %all = stablehlo.concatenate %y#0, %y#1, %z#0, %z#1, dim = 0 : (tensor<2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>) -> tensor<8xf32>
  return %all : tensor<8xf32>
}
func.func @main() {
  %a = stablehlo.constant dense<[2.0, 3.0]> : tensor<2xf32>
  %b = stablehlo.constant dense<5.0> : tensor<2xf32>
  %r:3 = "interpreter.run_parallel"(%a, %a, %b) {programs = [[@rooted], [@rooted], [@rooted]]} : (tensor<2xf32>, tensor<2xf32>, tensor<2xf32>) -> (tensor<8xf32>, tensor<8xf32>, tensor<8xf32>)
  check.expect_eq_const %r#0, dense<[10.0, 15.0, 0.0, 0.0, 2.0, 3.0, 5.0, 5.0]> : tensor<8xf32>
  check.expect_eq_const %r#1, dense<0.0> : tensor<8xf32>
  check.expect_eq_const %r#2, dense<[0.0, 0.0, 10.0, 15.0, 2.0, 3.0, 5.0, 5.0]> : tensor<8xf32>
  return
}

// -----

// Groups by a mesh whose devices are in another order, and a variadic all_to_all.
sdy.mesh @mesh = <["a"=2], device_ids=[1, 0]>
func.func @swap(%x: tensor<2x2xi32>) -> (tensor<4x1xi32>, tensor<4x1xi1>) {
  %odd = stablehlo.convert %x : (tensor<2x2xi32>) -> tensor<2x2xi1>
  %y:2 = "stablehlo.all_to_all"(%x, %odd) {split_dimension = 1, concat_dimension = 0, split_count = 2, replica_groups = #stablehlo.replica_group_mesh_axes<mesh = @mesh, axes = [#stablehlo.axis_ref<name = "a">]>} : (tensor<2x2xi32>, tensor<2x2xi1>) -> (tensor<4x1xi32>, tensor<4x1xi1>)
  return %y#0, %y#1 : tensor<4x1xi32>, tensor<4x1xi1>
}
func.func @main() {
  %a = stablehlo.constant dense<[[0, 1], [2, 3]]> : tensor<2x2xi32>
  %b = stablehlo.constant dense<[[4, 5], [6, 7]]> : tensor<2x2xi32>
  %r:4 = "interpreter.run_parallel"(%a, %b) {programs = [[@swap], [@swap]]} : (tensor<2x2xi32>, tensor<2x2xi32>) -> (tensor<4x1xi32>, tensor<4x1xi1>, tensor<4x1xi32>, tensor<4x1xi1>)
  check.expect_eq_const %r#0, dense<[[5], [7], [1], [3]]> : tensor<4x1xi32>
  check.expect_eq_const %r#3, dense<[[true], [true], [false], [true]]> : tensor<4x1xi1>
  return
}

// -----

// Shards of a part of an axis, in a module that declares no grid.
sdy.mesh @mesh = <["a"=4]>
func.func @main() {
  %x = stablehlo.constant dense<[[1, 2], [3, 4]]> : tensor<2x2xi32>
  %y = sdy.manual_computation(%x) in_shardings=[<@mesh, [{"a":(2)2}, {"a":(1)2, ?}p0]>] out_shardings=[<@mesh, [{}, {"a"}]>] manual_axes={"a"} (%s: tensor<1x1xi32>) {
    sdy.return %s : tensor<1x1xi32>
  } : (tensor<2x2xi32>) -> tensor<1x4xi32>
  check.expect_eq_const %y, dense<[[1, 3, 2, 4]]> : tensor<1x4xi32>
  return
}

// -----

// The older shardings, with their devices written out.
func.func @main() {
  %x = stablehlo.constant dense<[1, 2, 3, 4]> : tensor<4xi32>
  %a = stablehlo.custom_call @Sharding(%x) {mhlo.sharding = "{devices=[2,2]3,0,1,2 last_tile_dim_replicate}"} : (tensor<4xi32>) -> tensor<4xi32>
  %b = stablehlo.custom_call @SPMDFullToShardShape(%a) {mhlo.sharding = "{manual}"} : (tensor<4xi32>) -> tensor<2xi32>
  %c = stablehlo.custom_call @SPMDShardToFullShape(%b) {mhlo.sharding = "{devices=[4]<=[2,2]T(1,0)}"} : (tensor<2xi32>) -> tensor<8xi32>
  check.expect_eq_const %c, dense<[1, 2, 3, 4, 3, 4, 1, 2]> : tensor<8xi32>
  return
}

// -----

// An 8-bit float overflows in a collective as it does elsewhere.
func.func @double() {
  %x = stablehlo.constant dense<57344.0> : tensor<f8E5M2>
  %y = "stablehlo.all_reduce"(%x) ({
    ^bb0(%l: tensor<f8E5M2>, %m: tensor<f8E5M2>):
    %s = stablehlo.add %l, %m : tensor<f8E5M2>
    stablehlo.return %s : tensor<f8E5M2>
  }) {replica_groups = dense<[[0, 1]]> : tensor<1x2xi64>} : (tensor<f8E5M2>) -> tensor<f8E5M2>
  check.expect_eq_const %y, dense<0x7C> : tensor<f8E5M2>
  return
}
func.func @main() {
  "interpreter.run_parallel"() {programs = [[@double], [@double]]} : () -> ()
  return
}
