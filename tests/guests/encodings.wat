;; Shows how strings look inside a guest that keeps them as UTF-16, and inside one that prefers Latin-1.
;; `inside` returns the bytes that the guest was given and their length word; `outside` makes a string from those two.
(component
  (core module $guest
    (memory (export "memory") 64)
    (global $free (mut i32) (i32.const 16))

    (func (export "realloc") (param $old i32) (param $old-size i32) (param $alignment i32) (param $size i32) (result i32)
      (local $new i32)
      (local.set $new (global.get $free))
      (global.set $free (i32.and (i32.add (i32.add (local.get $new) (local.get $size)) (i32.const 7)) (i32.const -8)))
      (memory.copy (local.get $new) (local.get $old)
        (select (local.get $old-size) (local.get $size) (i32.lt_u (local.get $old-size) (local.get $size))))
      (local.get $new))

    (func $return (param i32 i32 i32) (result i32)
      (i32.store (i32.const 0) (local.get 0))
      (i32.store (i32.const 4) (local.get 1))
      (i32.store (i32.const 8) (local.get 2))
      (i32.const 0))

    (func (export "inside-utf16") (param $text i32) (param $length i32) (result i32)
      (call $return (local.get $text) (i32.shl (local.get $length) (i32.const 1)) (local.get $length)))

    ;; The top bit of the length says that the string is UTF-16 after all, and the shift then drops that bit.
    (func (export "inside-latin1") (param $text i32) (param $length i32) (result i32)
      (call $return (local.get $text)
        (i32.shl (local.get $length) (i32.shr_u (local.get $length) (i32.const 31))) (local.get $length)))

    (func (export "outside") (param $bytes i32) (param $count i32) (param $length i32) (result i32)
      (call $return (local.get $bytes) (local.get $length) (i32.const 0))))

  (core instance $guest (instantiate $guest))
  (alias core export $guest "memory" (core memory $memory))
  (alias core export $guest "realloc" (core func $realloc))
  (type $inside (func (param "text" string) (result (tuple (list u8) u32))))
  (type $outside (func (param "bytes" (list u8)) (param "length" u32) (result string)))

  (func (export "inside-utf16") (type $inside)
    (canon lift (core func $guest "inside-utf16") string-encoding=utf16 (memory $memory) (realloc $realloc)))
  (func (export "outside-utf16") (type $outside)
    (canon lift (core func $guest "outside") string-encoding=utf16 (memory $memory) (realloc $realloc)))
  (func (export "inside-latin1") (type $inside)
    (canon lift (core func $guest "inside-latin1") string-encoding=latin1+utf16 (memory $memory) (realloc $realloc)))
  (func (export "outside-latin1") (type $outside)
    (canon lift (core func $guest "outside") string-encoding=latin1+utf16 (memory $memory) (realloc $realloc))))
