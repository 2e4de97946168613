//! Builds the manual into the program, for the server's pages.
//!
//! Its files lie above this crate, so a package of the crate alone has none, and serves none.

use std::path::PathBuf;

use walkdir::WalkDir;

fn main() -> std::io::Result<()> {
    let root = std::env::current_dir()?.with_file_name("");
    let mut names = ["README.md", "CHANGELOG.md", "protocol.md", "protocol.schema.json"]
        .map(String::from)
        .to_vec();
    if root.join("docs").is_dir() {
        println!("cargo::rerun-if-changed=../docs");
        for page in WalkDir::new(root.join("docs")) {
            let page = page?.into_path();
            let name = page.strip_prefix(&root).unwrap_or(&page).display().to_string();
            names.push(name.replace('\\', "/"));
        }
    }
    names.sort();
    let mut list = String::new();
    for name in names.iter().filter(|name| root.join(name).is_file() && !name.contains("/.")) {
        list += &format!("({name:?}, include_bytes!({:?})),\n", root.join(name));
    }
    let out = PathBuf::from(std::env::var_os("OUT_DIR").unwrap_or_default());
    std::fs::write(out.join("manual.rs"), format!("&[{list}]"))
}
