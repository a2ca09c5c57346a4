;; Takes what C cannot easily ask for: table entries and handles.
(component
  (type $thing (resource (rep i32)))
  (core func $new (canon resource.new $thing))
  (core module $main
    (import "thing" "new" (func $new (param i32) (result i32)))
    (table $table 1 funcref)
    (func (export "grow-table") (param $entries i32) (result i32)
      (table.grow $table (ref.null func) (local.get $entries)))
    (func (export "make-handles") (param $count i32)
      (loop $again
        (drop (call $new (local.get $count)))
        (br_if $again (local.tee $count (i32.sub (local.get $count) (i32.const 1)))))))
  (core instance $main (instantiate $main (with "thing" (instance (export "new" (func $new))))))

  (func (export "grow-table") (param "entries" u32) (result s32) (canon lift (core func $main "grow-table")))
  (func (export "make-handles") (param "count" u32) (canon lift (core func $main "make-handles"))))
