;; Every behaviour that sandbox_test.cpp tries, in one module. A task is a function's place in the table, counted in
;; the order of this file. It asks for three arguments with request 0, and hands its result to request 1.
(module
  (import "mln" "request" (func $request (param i32 i32) (result i32)))
  (type $task (func (param i32 i32 i32) (result i32)))
  (type $same (func (param i32 i32 i32) (result i32)))
  (memory (export "memory") 1)
  (global $stack (mut i32) (i32.const 4096))
  (global $count (mut i32) (i32.const 0))
  (table $tasks 64 funcref)
  (table $spare 50000 funcref)
  (elem (table $tasks) (i32.const 0) func
    $count $load $load_far $load_unused $store $fill $copy $init $grow $grow_and_use $divide $truncate $unreachable
    $indirect $ask $sum $endless $wide $linear $linear_leaf $round $fused $spin $spin_by_table $spin_outer $fork
    $fill_forever $copy_forever $fill_table_forever $ask_forever $float_sum $grow_table)
  (elem (table $tasks) (i32.const 62) func $request)
  (data (i32.const 5000) "active")
  (data $passive "passive")

  (func (export "_initialize") (global.set $count (i32.add (global.get $count) (i32.const 100))))
  (func (export "mln_enter") (param i32)
    (drop (call $request (i32.const 1)
      (call_indirect $tasks (type $task)
        (call $request (i32.const 0) (i32.const 0))
        (call $request (i32.const 0) (i32.const 1))
        (call $request (i32.const 0) (i32.const 2))
        (local.get 0)))))

  (func $count (type $task) (global.set $count (i32.add (global.get $count) (i32.const 1))) (global.get $count))

  (func $load (type $task) (i32.load (local.get 0)))
  (func $load_far (type $task) (i32.load offset=0xfffffff0 (local.get 0)))
  (func $load_unused (type $task) (drop (f64.load (local.get 0))) (i32.const 0))
  (func $store (type $task) (i32.store (local.get 0) (local.get 1)) (i32.const 0))
  (func $fill (type $task) (memory.fill (local.get 0) (local.get 1) (local.get 2)) (i32.const 0))
  (func $copy (type $task) (memory.copy (local.get 0) (local.get 1) (local.get 2)) (i32.const 0))
  (func $init (type $task) (memory.init $passive (local.get 0) (local.get 1) (local.get 2)) (i32.const 0))
  (func $grow (type $task) (memory.grow (local.get 0)))
  ;; The size that it has kept in a register must follow the growth, direct and indirect.
  (func $grow_and_use (type $task)
    (drop (memory.grow (i32.const 1)))
    (i32.store (i32.const 0x1fffc) (i32.const 3))
    (drop (call_indirect $tasks (type $task) (i32.const 1) (i32.const 0) (i32.const 0) (i32.const 8)))
    (i32.store (i32.const 0x2fffc) (i32.const 4))
    (i32.add (i32.load (i32.const 0x1fffc)) (i32.load (i32.const 0x2fffc))))

  (func $divide (type $task) (i32.div_s (local.get 0) (local.get 1)))
  (func $truncate (type $task) (i32.trunc_f32_s (f32.reinterpret_i32 (local.get 0))))
  (func $unreachable (type $task) unreachable)
  (func $indirect (type $task) (call_indirect $tasks (type $same) (i32.const 0) (i32.const 0) (i32.const 0) (local.get 0)))
  (func $ask (type $task)
    (call_indirect $tasks (param i32 i32) (result i32) (i32.const 2) (local.get 0) (i32.const 62)))

  ;; 1 + 2 + ... + n. At the bottom, it makes request 2 if its second argument says so.
  (func $sum (type $task)
    (if (result i32) (local.get 0)
      (then (i32.add (local.get 0) (call $sum (i32.sub (local.get 0) (i32.const 1)) (local.get 1) (i32.const 0))))
      (else (if (result i32) (local.get 1) (then (call $request (i32.const 2) (i32.const 0))) (else (i32.const 0))))))
  (func $endless (type $task) (call $endless (local.get 0) (local.get 1) (local.get 2)))
  ;; The test repeats each marked line, so that a frame holds many values across the call.
  (func $wide (type $task)
    (i32.load offset=NUMBER (local.get 0)) ;; repeated
    (call $wide (local.get 0) (local.get 1) (local.get 2))
    i32.div_u ;; repeated
  )
  ;; As clang does it: frames of the given size on the stack in the memory.
  (func $linear (type $task)
    (global.set $stack (i32.sub (global.get $stack) (local.get 0)))
    (i32.store offset=4 (global.get $stack) (i32.const 1))
    (call $linear (local.get 0) (local.get 1) (local.get 2)))
  (func $linear_leaf (type $task)
    (global.set $stack (i32.const 16))
    (i32.load (i32.sub (global.get $stack) (i32.const 32))))

  ;; From the f64 at 8000, and it as an f32: floor, ceil, trunc and nearest.
  (func $round (type $task) (local $x f64) (local $y f32)
    (local.set $y (f32.demote_f64 (local.tee $x (f64.load (i32.const 8000)))))
    (f64.store (i32.const 8008) (f64.floor (local.get $x)))
    (f64.store (i32.const 8016) (f64.ceil (local.get $x)))
    (f64.store (i32.const 8024) (f64.trunc (local.get $x)))
    (f64.store (i32.const 8032) (f64.nearest (local.get $x)))
    (f64.store (i32.const 8040) (f64.promote_f32 (f32.floor (local.get $y))))
    (f64.store (i32.const 8048) (f64.promote_f32 (f32.ceil (local.get $y))))
    (f64.store (i32.const 8056) (f64.promote_f32 (f32.trunc (local.get $y))))
    (f64.store (i32.const 8064) (f64.promote_f32 (f32.nearest (local.get $y))))
    (i32.const 0))
  ;; x * x - y
  (func $fused (type $task) (local $x f32)
    (local.set $x (f32.reinterpret_i32 (local.get 0)))
    (i32.reinterpret_f32 (f32.sub (f32.mul (local.get $x) (local.get $x)) (f32.reinterpret_i32 (local.get 1)))))

  (func $spin (type $task) (loop (br 0)) (i32.const 0))
  (func $spin_by_table (type $task) (loop $again (block $out (br_table $again $out (local.get 0)))) (i32.const 0))
  (func $spin_outer (type $task) (loop $outer (loop $inner (br_if $inner (local.get 0)) (br $outer))) (i32.const 0))
  ;; 2^n calls, with no loop.
  (func $fork (type $task)
    (if (local.get 0) (then
      (drop (call $fork (i32.sub (local.get 0) (i32.const 1)) (i32.const 0) (i32.const 0)))
      (drop (call $fork (i32.sub (local.get 0) (i32.const 1)) (i32.const 0) (i32.const 0)))))
    (i32.const 0))
  (func $fill_forever (type $task) (loop (memory.fill (i32.const 0) (i32.const 7) (local.get 0)) (br 0)) (i32.const 0))
  (func $copy_forever (type $task) (loop (memory.copy (i32.const 1) (i32.const 0) (local.get 0)) (br 0)) (i32.const 0))
  (func $fill_table_forever (type $task)
    (loop (table.fill $spare (i32.const 0) (ref.func $count) (i32.const 50000)) (br 0)) (i32.const 0))
  (func $ask_forever (type $task) (loop (drop (call $request (i32.const 2) (i32.const 0))) (br 0)) (i32.const 0))

  ;; n / 2 + n, in floats that stay in registers across the polls.
  (func $float_sum (type $task) (local $halves f64) (local $ones f32)
    (loop
      (local.set $halves (f64.add (local.get $halves) (f64.const 0.5)))
      (local.set $ones (f32.add (local.get $ones) (f32.const 1)))
      (br_if 0 (local.tee 0 (i32.sub (local.get 0) (i32.const 1)))))
    (i32.add (i32.trunc_f64_u (local.get $halves)) (i32.trunc_f32_u (local.get $ones))))
  (func $grow_table (type $task) (table.grow $spare (ref.null func) (local.get 0))))
