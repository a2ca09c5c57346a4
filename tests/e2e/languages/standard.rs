wit_bindgen::generate!({ path: "target/wit", generate_all });

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::io::{ErrorKind, Write};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

struct App;
export!(App);

impl Guest for App {
    fn save(folder: String, name: String, text: String) {
        fs::create_dir_all(&folder).unwrap();
        fs::write(format!("{folder}/{name}"), text).unwrap();
    }

    fn append(path: String, text: String) {
        fs::File::options().append(true).open(path).unwrap().write_all(text.as_bytes()).unwrap();
    }

    fn load(path: String) -> Option<String> {
        fs::read_to_string(path).inspect_err(|error| assert_eq!(error.kind(), ErrorKind::NotFound)).ok()
    }

    fn names(folder: String) -> Vec<String> {
        fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect()
    }

    fn move_file(old: String, new: String) {
        fs::rename(old, new).unwrap();
    }

    fn delete_file(path: String) {
        fs::remove_file(path).unwrap();
    }

    fn nap(millis: u32) -> u32 {
        let start = Instant::now();
        thread::sleep(Duration::from_millis(millis.into()));
        start.elapsed().as_millis() as u32
    }

    fn count_words(text: String) -> Vec<(String, u32)> {
        let mut counts = HashMap::new();
        for word in text.split_whitespace() {
            *counts.entry(word.to_owned()).or_default() += 1;
        }
        counts.into_iter().collect()
    }

    fn seed() -> u64 {
        RandomState::new().hash_one(0)
    }

    fn variable(name: String) -> Option<String> {
        env::var(name).ok()
    }
}
