;; Large enough to get the large stack. It takes all the memory that it can, and then overflows that stack with the
;; smallest frames, so its trace is the most that Wasmtime ever has to find room for.
(component
  (core module $main
    (memory 64)
    (func $down (call $down))
    (func $dive (export "dive")
      (loop $grow (br_if $grow (i32.ne (memory.grow (i32.const 16)) (i32.const -1))))
      (call $down)))
  (core instance $main (instantiate $main))
  (func (export "dive") (canon lift (core func $main "dive"))))
