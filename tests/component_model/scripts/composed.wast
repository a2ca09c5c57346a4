;; Values on their way through three components, each with its own memory and string encoding, and back.
(component
  (core module $Heap
    (memory (export "memory") 1)
    (global $free (mut i32) (i32.const 256))
    (func (export "realloc") (param $old i32) (param $old-size i32) (param i32) (param $size i32) (result i32)
      (memory.copy (global.get $free) (local.get $old) (local.get $old-size))
      (global.get $free)
      (global.set $free (i32.and (i32.add (i32.add (global.get $free) (local.get $size)) (i32.const 7)) (i32.const -8)))))
  (type $texts (func (param "a" (list (tuple string (list s16) (option char)))) (result (list (tuple string (list s16) (option char))))))
  ;; The cases' payloads share one core value, an i64.
  (type $joined (func (param "a" (result f32 (error (result s8 (error f64))))) (result (result f32 (error (result s8 (error f64)))))))
  ;; Seventeen core values are passed in memory.
  (type $spilled (func (param "a" (tuple u8 u64 bool u8 u8 u8 u8 u8 u8 u8 u8 u8 u8 u8 u8)) (param "b" string)
    (result (tuple (tuple u8 u64 bool u8 u8 u8 u8 u8 u8 u8 u8 u8 u8 u8 u8) string))))

  (component $Echo
    (core instance $heap (instantiate $Heap))
    (alias core export $heap "memory" (core memory $memory))
    (alias core export $heap "realloc" (core func $realloc))
    (core module $main
      (import "heap" "memory" (memory 1))
      (func (export "texts") (param i32 i32) (result i32)
        (i32.store (i32.const 0) (local.get 0))
        (i32.store (i32.const 4) (local.get 1))
        (i32.const 0))
      ;; If the result were read after this, it would be gone.
      (func (export "forget") (param i32) (i64.store (local.get 0) (i64.const -1)))
      (func (export "joined") (param $outer i32) (param $inner i32) (param $payload i64) (result i32)
        (i32.store (i32.const 0) (local.get $outer))
        (i32.store (i32.const 8) (local.get $inner))
        (i64.store (i32.const 16) (local.get $payload))
        (i32.const 0))
      (func (export "spilled") (param i32) (result i32) (local.get 0)))
    (core instance $main (instantiate $main (with "heap" (instance $heap))))
    (func (export "texts") (type $texts) (canon lift (core func $main "texts") (memory $memory) (realloc $realloc)
      string-encoding=latin1+utf16 (post-return (func $main "forget"))))
    (func (export "joined") (type $joined) (canon lift (core func $main "joined") (memory $memory)))
    (func (export "spilled") (type $spilled) (canon lift (core func $main "spilled") (memory $memory) (realloc $realloc))))

  (component $Relay
    (import "next" (instance $next
      (export "texts" (func (type $texts))) (export "joined" (func (type $joined))) (export "spilled" (func (type $spilled)))))
    (core instance $heap (instantiate $Heap))
    (alias core export $heap "memory" (core memory $memory))
    (alias core export $heap "realloc" (core func $realloc))
    (core func $texts (canon lower (func $next "texts") (memory $memory) (realloc $realloc) string-encoding=utf16))
    (core func $joined (canon lower (func $next "joined") (memory $memory)))
    (core func $spilled (canon lower (func $next "spilled") (memory $memory) (realloc $realloc) string-encoding=utf16))
    (core module $main
      (import "" "texts" (func $texts (param i32 i32 i32)))
      (import "" "joined" (func $joined (param i32 i32 i64 i32)))
      (import "" "spilled" (func $spilled (param i32 i32)))
      (func (export "texts") (param i32 i32) (result i32) (call $texts (local.get 0) (local.get 1) (i32.const 8)) (i32.const 8))
      (func (export "joined") (param i32 i32 i64) (result i32)
        (call $joined (local.get 0) (local.get 1) (local.get 2) (i32.const 8))
        (i32.const 8))
      (func (export "spilled") (param i32) (result i32) (call $spilled (local.get 0) (i32.const 8)) (i32.const 8)))
    (core instance $main (instantiate $main (with "" (instance
      (export "texts" (func $texts)) (export "joined" (func $joined)) (export "spilled" (func $spilled))))))
    (func (export "texts") (type $texts)
      (canon lift (core func $main "texts") (memory $memory) (realloc $realloc) string-encoding=utf16))
    (func (export "joined") (type $joined) (canon lift (core func $main "joined") (memory $memory)))
    (func (export "spilled") (type $spilled)
      (canon lift (core func $main "spilled") (memory $memory) (realloc $realloc) string-encoding=utf16)))

  (instance $echo (instantiate $Echo))
  (instance $inner (instantiate $Relay (with "next" (instance $echo))))
  (instance $outer (instantiate $Relay (with "next" (instance $inner))))
  (export "test:chain/calls@1.4.0" (instance $outer)))

(assert_return (invoke "test:chain/calls@1.4.0/texts" (list.const)) (list.const))
(assert_return
  (invoke "test:chain/calls@1.0.0/texts" (list.const
    (tuple.const (str.const "") (list.const) (option.none))
    (tuple.const (str.const "café ÿ") (list.const (s16.const -2) (s16.const 3)) (option.some (char.const "😀")))
    (tuple.const (str.const "é, then € and 😀") (list.const (s16.const -32768)) (option.some (char.const "\00")))))
  (list.const
    (tuple.const (str.const "") (list.const) (option.none))
    (tuple.const (str.const "café ÿ") (list.const (s16.const -2) (s16.const 3)) (option.some (char.const "😀")))
    (tuple.const (str.const "é, then € and 😀") (list.const (s16.const -32768)) (option.some (char.const "\00")))))
(assert_return (invoke "test:chain/calls/joined" (result.ok (f32.const -1.5))) (result.ok (f32.const -1.5)))
(assert_return (invoke "test:chain/calls/joined" (result.err (result.ok (s8.const -128))))
  (result.err (result.ok (s8.const -128))))
(assert_return (invoke "test:chain/calls/joined" (result.err (result.err (f64.const 0x1.23456789abcdep-3))))
  (result.err (result.err (f64.const 0x1.23456789abcdep-3))))
(assert_return
  (invoke "test:chain/calls/spilled"
    (tuple.const (u8.const 1) (u64.const 18446744073709551615) (bool.const true) (u8.const 4) (u8.const 5) (u8.const 6)
      (u8.const 7) (u8.const 8) (u8.const 9) (u8.const 10) (u8.const 11) (u8.const 12) (u8.const 13) (u8.const 14) (u8.const 15))
    (str.const "€"))
  (tuple.const
    (tuple.const (u8.const 1) (u64.const 18446744073709551615) (bool.const true) (u8.const 4) (u8.const 5) (u8.const 6)
      (u8.const 7) (u8.const 8) (u8.const 9) (u8.const 10) (u8.const 11) (u8.const 12) (u8.const 13) (u8.const 14) (u8.const 15))
    (str.const "€")))

;; A module reaches a grandchild through an import and an outer alias, and each of its instances counts for itself.
(component
  (core module $Counter
    (global $count (mut i32) (i32.const 0))
    (func (export "next") (result i32) (global.set $count (i32.add (global.get $count) (i32.const 1))) (global.get $count)))
  (component $Child
    (import "counter" (core module $Given (export "next" (func (result i32)))))
    (component $Grandchild
      (core instance $counter (instantiate $Given))
      (func (export "next") (result u32) (canon lift (core func $counter "next"))))
    (instance $left (instantiate $Grandchild))
    (instance $right (instantiate $Grandchild))
    (export "left" (func $left "next"))
    (export "right" (func $right "next")))
  (instance $child (instantiate $Child (with "counter" (core module $Counter))))
  (export "counters" (instance $child)))
(assert_return (invoke "counters/left") (u32.const 1))
(assert_return (invoke "counters/left") (u32.const 2))
(assert_return (invoke "counters/right") (u32.const 1))

;; A component cannot be entered while it is in a call, not even by itself.
(component
  (core module $inner (func (export "nothing")))
  (core instance $inner (instantiate $inner))
  (func $lifted (canon lift (core func $inner "nothing")))
  (core func $lowered (canon lower (func $lifted)))
  (core module $outer (import "" "again" (func $again)) (func (export "run") (call $again)))
  (core instance $outer (instantiate $outer (with "" (instance (export "again" (func $lowered))))))
  (func (export "run") (canon lift (core func $outer "run"))))
(assert_trap (invoke "run") "already in a call")

;; Calls nest eight deep, and no deeper.
(component
  (component $End
    (core module $main (func (export "run")))
    (core instance $main (instantiate $main))
    (func (export "run") (canon lift (core func $main "run"))))
  (component $Link
    (import "run" (func $next))
    (core func $next (canon lower (func $next)))
    (core module $main (import "" "next" (func $next)) (func (export "run") (call $next)))
    (core instance $main (instantiate $main (with "" (instance (export "next" (func $next))))))
    (func (export "run") (canon lift (core func $main "run"))))
  (instance $1 (instantiate $End))
  (instance $2 (instantiate $Link (with "run" (func $1 "run"))))
  (instance $3 (instantiate $Link (with "run" (func $2 "run"))))
  (instance $4 (instantiate $Link (with "run" (func $3 "run"))))
  (instance $5 (instantiate $Link (with "run" (func $4 "run"))))
  (instance $6 (instantiate $Link (with "run" (func $5 "run"))))
  (instance $7 (instantiate $Link (with "run" (func $6 "run"))))
  (instance $8 (instantiate $Link (with "run" (func $7 "run"))))
  (instance $9 (instantiate $Link (with "run" (func $8 "run"))))
  (export "eight" (func $8 "run"))
  (export "nine" (func $9 "run")))
(assert_return (invoke "eight"))
(assert_trap (invoke "nine") "nest more than 8 deep")
