//! Lists a command's subcommands by task in its `--help`.
//!
//! A subcommand's `display_order` says which task it has. The comment on that task is its heading.

use std::fmt::Write;

use clap::builder::Styles;
use clap::{Command, ValueEnum};

/// What people use the commands of `turnstone` for. Each command names its task with
/// `#[command(display_order = Task::Serve.order())]`.
#[derive(Clone, Copy, ValueEnum)]
pub(super) enum Task {
    /// Write and test an agent
    Write,
    /// Find out why an agent lost
    Debug,
    /// Play on a server
    Play,
    /// Create and grade an assignment
    Teach,
    /// Run a server
    Serve,
}

impl Task {
    /// The place of this task's commands in the help. `clap` gives lower numbers to commands that have no task.
    pub(super) const fn order(self) -> usize {
        1000 + self as usize
    }
}

/// Replaces the one list of subcommands in the help of `command` with a list for each task.
pub(super) fn group_by_task<T: ValueEnum + Copy>(
    command: Command,
    order: fn(T) -> usize,
) -> Command {
    let styles = Styles::default();
    let (header, literal) = (styles.get_header(), styles.get_literal());
    let width = command.get_subcommands().map(|sub| sub.get_name().len()).max().unwrap_or_default();
    let mut template = "{about-with-newline}\n{usage-heading} {usage}\n".to_owned();
    for &task in T::value_variants() {
        let heading = task.to_possible_value().and_then(|value| value.get_help().cloned());
        let _ = writeln!(template, "\n{header}{}:{header:#}", heading.unwrap_or_default());
        for sub in command.get_subcommands().filter(|sub| sub.get_display_order() == order(task)) {
            let (name, about) = (sub.get_name(), sub.get_about().cloned().unwrap_or_default());
            let _ = writeln!(template, "  {literal}{name:width$}{literal:#}  {about}");
        }
    }
    let _ = write!(
        template,
        "\nAdd --help after a command to read more about it.\n\n{header}Options:{header:#}\n{{options}}"
    );
    command.help_template(template)
}
