//! A source tree as one byte string. Shared with the build script.

use std::{fs, io, path::Path};

/// Every file under `entries`, in name order, each as `"<length> <path>\n<bytes>"`.
pub fn pack(root: &Path, entries: &[&str]) -> io::Result<Vec<u8>> {
    let mut packed = Vec::new();
    for entry in entries {
        append(root, entry, &mut packed)?;
    }
    Ok(packed)
}

fn append(root: &Path, entry: &str, packed: &mut Vec<u8>) -> io::Result<()> {
    let path = root.join(entry);
    if path.is_dir() {
        let mut names = fs::read_dir(&path)?
            .map(|item| Ok(item?.file_name().to_string_lossy().into_owned()))
            .collect::<io::Result<Vec<_>>>()?;
        names.retain(|name| !name.starts_with('.') && name != "target");
        names.sort();
        for name in names {
            append(root, &format!("{entry}/{name}"), packed)?;
        }
    } else {
        let bytes = fs::read(&path)?;
        packed.extend(format!("{} {entry}\n", bytes.len()).bytes());
        packed.extend(bytes);
    }
    Ok(())
}
