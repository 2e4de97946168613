//! The paths that a file may have.

use std::collections::HashSet;

use super::Entry;
use crate::HandInError;

const LONGEST_PATH: usize = 1024;
/// The most bytes that common file systems take in one part of a path.
const LONGEST_PART: usize = 255;

/// The last part of a path.
pub(crate) fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// `path` with `/` for Windows's `\`, and with no empty or `.` parts. An absolute path stays absolute.
pub(super) fn tidy(path: &str) -> String {
    let parts = path.split(['/', '\\']).filter(|part| !matches!(*part, "" | "."));
    let root = if path.starts_with(['/', '\\']) { "/" } else { "" };
    format!("{root}{}", parts.collect::<Vec<_>>().join("/"))
}

/// Checks that all these files could be written into one folder, with at most `most_folders` under
/// it, and that none would land outside it.
pub(super) fn check_all(files: &[Entry], most_folders: usize) -> Result<(), HandInError> {
    let paths: HashSet<&str> = files.iter().map(|file| file.path.as_str()).collect();
    let mut folders = HashSet::new();
    for Entry { path, .. } in files {
        check(path)?;
        for folder in path.match_indices('/').map(|(end, _)| &path[..end]) {
            if folders.insert(folder) && paths.contains(folder) {
                return Err(HandInError::FileAndFolder(folder.to_owned()));
            }
        }
        if folders.len() > most_folders {
            return Err(HandInError::TooManyFolders(most_folders));
        }
    }
    Ok(())
}

fn check(path: &str) -> Result<(), HandInError> {
    let is_too_long =
        path.len() > LONGEST_PATH || path.split('/').any(|part| part.len() > LONGEST_PART);
    if is_too_long || path.is_empty() || path.contains('\0') {
        return Err(HandInError::BadPath(path.chars().take(60).collect()));
    }
    // Any part may become the first when wrapping folders are stripped, so none may name a drive.
    if path.split('/').any(|part| is_only_dots(part) || names_a_drive(part)) {
        return Err(HandInError::LeavesFolder(path.to_owned()));
    }
    Ok(())
}

/// True of `..`, of the empty part before a leading `/`, and of `.. `, which Windows trims.
fn is_only_dots(part: &str) -> bool {
    part.chars().all(|c| matches!(c, '.' | ' '))
}

fn names_a_drive(part: &str) -> bool {
    matches!(part.as_bytes(), [letter, b':', ..] if letter.is_ascii_alphabetic())
}
