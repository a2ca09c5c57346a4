;; Each export fails in a way that is a CPU fault with signal traps, and an explicit check without them.
(component
  (core module $main
    (memory 1)
    (table 1 funcref)
    (func $recurse (export "recurse") (param i32) (result i32) (i32.add (call $recurse (local.get 0)) (i32.const 1)))
    (func (export "abort") (param i32) (result i32) (unreachable))
    (func (export "load") (param i32) (result i32) (i32.load (local.get 0)))
    (func (export "divide") (param i32) (result i32) (i32.div_u (i32.const 12) (local.get 0)))
    (func (export "call") (param i32) (result i32) (call_indirect (result i32) (local.get 0))))
  (core instance $main (instantiate $main))
  (func (export "recurse") (param "n" u32) (result u32) (canon lift (core func $main "recurse")))
  (func (export "abort") (param "n" u32) (result u32) (canon lift (core func $main "abort")))
  (func (export "load") (param "n" u32) (result u32) (canon lift (core func $main "load")))
  (func (export "divide") (param "n" u32) (result u32) (canon lift (core func $main "divide")))
  (func (export "call") (param "n" u32) (result u32) (canon lift (core func $main "call"))))
