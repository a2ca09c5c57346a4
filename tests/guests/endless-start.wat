;; Its start function never ends, so no call gets as far as the export.
(component
  (core module $main
    (func $forever (loop $again (br $again)))
    (start $forever)
    (func (export "nothing")))
  (core instance $main (instantiate $main))
  (func (export "in-start") (canon lift (core func $main "nothing"))))
