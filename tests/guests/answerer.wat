;; As little as a component can be, for tests that deploy hundreds of times.
(component
  (core module $module
    (func (export "answer") (result i32) i32.const 424242))
  (core instance $instance (instantiate $module))
  (func (export "answer") (result u32) (canon lift (core func $instance "answer"))))
