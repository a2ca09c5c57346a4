;; Each export reaches an endless loop in a different place where guest code runs.
(component
  (core module $loops
    (memory (export "memory") 1)
    (func $forever (export "forever") (loop $again (br $again)))
    (func (export "nothing"))
    (func (export "take-text") (param i32 i32))
    (func (export "destructor") (param i32) (call $forever))
    (func (export "realloc") (param i32 i32 i32 i32) (result i32) (call $forever) (i32.const 0)))
  (core instance $loops (instantiate $loops))

  (type $thing (resource (rep i32) (dtor (func $loops "destructor"))))
  (core func $new (canon resource.new $thing))
  (core func $drop (canon resource.drop $thing))
  (core module $owner
    (import "thing" "new" (func $new (param i32) (result i32)))
    (import "thing" "drop" (func $drop (param i32)))
    (func (export "make-and-drop") (call $drop (call $new (i32.const 0)))))
  (core instance $owner
    (instantiate $owner (with "thing" (instance (export "new" (func $new)) (export "drop" (func $drop))))))

  (func (export "in-export") (canon lift (core func $loops "forever")))
  (func (export "in-destructor") (canon lift (core func $owner "make-and-drop")))
  (func (export "in-post-return") (canon lift (core func $loops "nothing") (post-return (func $loops "forever"))))
  (func (export "in-realloc") (param "text" string)
    (canon lift (core func $loops "take-text") (memory $loops "memory") (realloc (func $loops "realloc")))))
