//! The groups in which `turnstone tournament --help` lists its commands.

/// What the staff use a command for. Each command names its task with
/// `#[command(display_order = Task::Grade.order())]`.
#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub enum Task {
    /// Set up a tournament
    SetUp,
    /// Play the matches
    Play,
    /// Manage students and teams
    Students,
    /// Work with submissions
    Submissions,
    /// Grade
    Grade,
    /// Handle appeals and mistakes
    Appeals,
    /// Erase data
    Erase,
}

impl Task {
    /// The place of this task's commands in the help. `clap` gives lower numbers to commands that have no task.
    pub const fn order(self) -> usize {
        1000 + self as usize
    }
}
