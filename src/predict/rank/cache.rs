//! Fitted trees and their scores, kept on disk, by a hash of everything that went into them.

use crate::{Error, Result, data::home, display, io, learn::StoredBooster};
use ndarray::ArrayView2;
use serde::{Serialize, de::DeserializeOwned};
use sha2::{Digest, Sha256};
use std::{
    fs,
    path::{Path, PathBuf},
    time::SystemTime,
};
use warpbook_trees::Booster;

/// Past this, the entries that were used longest ago make room.
const MAX_BYTES: u64 = 4 << 30;
/// Fewer descents of a tree than this take less time than a file is worth.
const FEWEST_DESCENTS: usize = 2_000_000;

#[derive(Clone)]
pub struct Key(Sha256);

impl Key {
    pub fn new(settings: &str) -> Self {
        let code = [warpbook_trees::BOOSTING_SOURCE, include_str!("../../learn/stored_booster.rs")];
        Self(Sha256::new().chain_update(code.concat()).chain_update(settings))
    }

    pub fn add(&mut self, numbers: impl Iterator<Item = f64>) {
        let words: Vec<_> = numbers.map(f64::to_le_bytes).collect();
        self.0.update(words.as_flattened().len().to_le_bytes());
        self.0.update(words.as_flattened());
    }

    pub fn get_or_grow(&self, inputs: usize, grow: impl FnOnce() -> Result<Booster>) -> Result<Booster> {
        let restore = |stored: StoredBooster| stored.restore(inputs).ok();
        self.get_or_make(folder().as_deref(), grow, |booster| booster.into(), restore)
    }

    /// What `booster`, which was grown under this key, predicts for `x`.
    pub fn get_or_predict(&self, booster: &Booster, x: ArrayView2<f64>) -> Result<Vec<f64>> {
        let predict = || booster.predict(x).map_err(Error::invalid);
        if x.nrows() * booster.rounds() < FEWEST_DESCENTS {
            return predict();
        }
        let mut key = Self(self.0.clone().chain_update("scores"));
        key.add(x.iter().copied());
        let restore = |scores: Vec<f64>| (scores.len() == x.nrows()).then_some(scores);
        key.get_or_make(folder().as_deref(), predict, Vec::clone, restore)
    }

    /// A damaged entry is made again, and a cache that cannot be written costs only a note.
    fn get_or_make<T, Stored: Serialize + DeserializeOwned>(
        &self,
        dir: Option<&Path>,
        make: impl FnOnce() -> Result<T>,
        store: impl FnOnce(&T) -> Stored,
        restore: impl FnOnce(Stored) -> Option<T>,
    ) -> Result<T> {
        let Some(dir) = dir else { return make() };
        let name: String = self.0.clone().finalize().iter().map(|byte| format!("{byte:02x}")).collect();
        let path = dir.join(name).with_extension("json");
        let stored = fs::read(&path).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
        if let Some(value) = stored.and_then(restore) {
            let _ = fs::File::open(&path).and_then(|file| file.set_modified(SystemTime::now()));
            return Ok(value);
        }
        let value = make()?;
        match io::write(&path, &serde_json::to_vec(&store(&value)).map_err(Error::invalid)?) {
            Ok(()) => trim(dir, MAX_BYTES),
            Err(error) => display::note(&format!("a model or its scores were not cached: {error}")),
        }
        Ok(value)
    }
}

fn folder() -> Option<PathBuf> {
    home().ok().map(|home| home.join("models"))
}

fn trim(dir: &Path, mut room: u64) {
    let entries = fs::read_dir(dir).into_iter().flatten().flatten().map(|entry| entry.path());
    let ours = entries
        .filter(|path| io::extension(path) == "json" && path.file_stem().is_some_and(|it| it.len() == 64));
    let mut files: Vec<_> = ours.filter_map(|path| Some((fs::metadata(&path).ok()?, path))).collect();
    files.sort_by_key(|(metadata, _)| std::cmp::Reverse(metadata.modified().ok()));
    for (metadata, path) in files {
        room = room.saturating_sub(metadata.len());
        if room == 0 {
            let _ = fs::remove_file(path);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::time::Duration;

    #[test]
    fn an_entry_comes_back_to_the_bit_and_a_damaged_one_is_made_again() -> Result<()> {
        let (dir, first) = (tempfile::tempdir().unwrap(), vec![0.1 + 0.2, -1e-300, 1.0 / 3.0]);
        let get = |settings, made: &[f64]| {
            Key::new(settings).get_or_make(Some(dir.path()), || Ok(made.to_vec()), Vec::clone, Some)
        };
        assert_eq!([get("a", &first)?, get("a", &[2.0])?], [&first[..]; 2]);
        fs::read_dir(&dir).unwrap().for_each(|entry| fs::write(entry.unwrap().path(), "[0.3,").unwrap());
        assert_eq!([get("a", &[2.0])?, get("b", &[3.0])?], [[2.0], [3.0]]);
        Ok(())
    }

    #[test]
    fn the_oldest_models_make_room_and_other_files_stay() {
        let dir = tempfile::tempdir().unwrap();
        let names = ["a", "b", "c"].map(|letter| letter.repeat(64) + ".json");
        for (age, name) in names.iter().map(String::as_str).chain(["notes.json"]).enumerate() {
            fs::write(dir.path().join(name), [0; 100]).unwrap();
            let used = SystemTime::now() - Duration::from_secs(60 * age as u64);
            fs::File::open(dir.path().join(name)).unwrap().set_modified(used).unwrap();
        }
        trim(dir.path(), 250);
        assert_eq!(names.map(|name| dir.path().join(name).exists()), [true, true, false]);
        assert!(dir.path().join("notes.json").exists());
    }
}
