;; Folds the first $length bytes of memory, which start at file offset $index, into the SLM1 checksum.
(module
  (memory (export "memory") 16)
  (func (export "fold") (param $sum i64) (param $index i64) (param $length i32) (result i64)
    (local $offset i32)
    (loop $next
      (local.set $sum
        (i64.mul
          (i64.rotl
            (i64.xor
              (local.get $sum)
              (i64.add (i64.load8_u (local.get $offset)) (i64.shl (local.get $index) (i64.const 1))))
            (i64.const 7))
          (i64.const 0x100000001b3)))
      (local.set $index (i64.add (local.get $index) (i64.const 1)))
      (local.set $offset (i32.add (local.get $offset) (i32.const 1)))
      (br_if $next (i32.lt_u (local.get $offset) (local.get $length))))
    (local.get $sum)))
