//! Makes the command of every child process that Turnstone starts. It starts none itself.

use std::ffi::OsStr;
use std::process::Command;

/// A variable holds a secret if a word of its name ends in one of these.
const SECRET_ENDINGS: [&str; 8] = [
    "TOKEN_",
    "PASSWORD_",
    "PASSWD_",
    "PASSPHRASE_",
    "SECRET_",
    "API_KEY_",
    "ACCESS_KEY_",
    "PRIVATE_KEY_",
];

/// A command that inherits this process's variables, except for those that hold a token or a password.
pub fn child_command(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    for (name, _) in std::env::vars_os() {
        if names_a_secret(&name.to_string_lossy()) {
            command.env_remove(name);
        }
    }
    command
}

fn names_a_secret(name: &str) -> bool {
    let words = name.to_ascii_uppercase() + "_";
    SECRET_ENDINGS.iter().any(|ending| words.contains(ending))
}

#[test]
fn a_secret_is_known_by_a_word_of_its_name() {
    for name in ["TURNSTONE_WORKER_TOKEN", "PGPASSWORD", "canvas_token_2", "AWS_SECRET_ACCESS_KEY"]
    {
        assert!(names_a_secret(name), "{name}");
    }
    for name in ["PATH", "PWD", "TURNSTONE_TOOLS", "TOKENIZERS_PARALLELISM", "MAX_TOKENS"] {
        assert!(!names_a_secret(name), "{name}");
    }
}
