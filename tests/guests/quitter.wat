;; Calls `exit-with-code`, which is newer than the WASI that the C toolchain can import.
(component
  (import "wasi:cli/exit@0.2.12" (instance $exit (export "exit-with-code" (func (param "status-code" u8)))))
  (core func $exit (canon lower (func $exit "exit-with-code")))
  (core module $guest
    (import "host" "exit" (func $exit (param i32)))
    (func (export "quit") (param i32) (call $exit (local.get 0))))
  (core instance $guest (instantiate $guest (with "host" (instance (export "exit" (func $exit))))))
  (func (export "quit") (param "code" u8) (canon lift (core func $guest "quit"))))
