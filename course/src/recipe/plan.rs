//! Joins what a layout needs with the commands that were given, into the scripts that build and run it.

use std::collections::BTreeSet;

use turnstone_protocol::work::{AgentProtocol, AgentSettings};

use super::entry::Entry;
use super::project::Project;
use super::shell::{self, Command};
use super::{Language, Need, RecipeError, cpp, java, rust};
use crate::paths;

/// The shell functions that run a submission's own build, and find what it has made.
const OWN_BUILD_FUNCTIONS: &str = include_str!("../../adapters/own-build.sh");
/// Where those functions write the path of the program that was made, and their notes.
pub(super) const PRODUCT_FILE: &str = ".turnstone/program";
pub(super) const NOTES_FILE: &str = ".turnstone/notes";
/// A file that is there if the plan's commands ran after the submission's own.
pub(super) const LAYOUT_FILE: &str = ".turnstone/built-from-layout";

/// How a layout is built and run when no command is given.
#[derive(Debug, Default)]
pub(super) struct Plan {
    pub(super) language: Language,
    pub(super) needs: Vec<Need>,
    /// The paths of the program's sources.
    pub(super) sources: BTreeSet<String>,
    /// The folder in which the program expects its data files.
    pub(super) folder: String,
    /// Assignments that are exported to both scripts, given commands included.
    pub(super) environment: Vec<String>,
    pub(super) build: Vec<String>,
    /// The path of the executable that `build` writes, if it writes one.
    pub(super) executable: Option<String>,
    /// A simple command that starts the program.
    pub(super) run: String,
    /// The class that `run` plays through the course adapter. It has no `main` for a given command to start.
    pub(super) factory: Option<String>,
    /// The note on how the program was chosen, if there were others.
    pub(super) choice: Option<String>,
    /// The submission's own build, which comes before `build`.
    pub(super) own_build: Option<OwnBuild>,
    /// What is run in place of `run` if the own build makes it. `None` if the program is already named.
    pub(super) product: Option<Product>,
    /// Why there is no `run` to fall back on, if the own build makes no program.
    pub(super) doubt: Option<RecipeError>,
}

#[derive(Debug)]
pub(super) enum OwnBuild {
    /// The `build` of `agent.toml` or of the tournament.
    Given(String),
    /// The Makefile in `folder`. If it fails, the plan's build is tried. `entry` is the name of the
    /// program's first file or class.
    Makefile { folder: String, entry: String },
    /// The CMake project in `folder`. If it fails, the plan's build is tried.
    CMake { folder: String },
}

impl OwnBuild {
    /// The programs that the host must have for it.
    pub(super) fn tools(&self) -> &'static [&'static str] {
        match self {
            Self::Given(given) if !paths::has_word(given, &["make"]) => &[],
            Self::Given(_) | Self::Makefile { .. } => &["make"],
            Self::CMake { .. } => &["cmake", "make"],
        }
    }
}

/// What a build must make for that to be the program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Product {
    /// A binary beside a script that plays is that script's helper.
    Script,
    Any,
}

impl Plan {
    pub(super) fn new(language: Language) -> Self {
        let programs: &[_] = match language {
            Language::Python => &["python3"],
            Language::JavaScript => &["node"],
            Language::Java => &["javac", "java"],
            Language::Cpp => &["c++"],
            Language::Rust => &["rustc"],
            Language::Other => &[],
        };
        let environment = match language {
            Language::Python => vec!["PYTHONUNBUFFERED=1".to_owned(), "PYTHONUTF8=1".to_owned()],
            Language::JavaScript => {
                vec![format!("NODE_OPTIONS=--max-old-space-size={}", shell::HEAP_MB)]
            }
            _ => Vec::new(),
        };
        let needs = programs.iter().copied().map(Need::Program).collect();
        Self { language, needs, environment, ..Self::default() }
    }

    /// The plan for a compiled program, which is written to `path` or else to a free name at the top.
    pub(super) fn for_executable(
        language: Language,
        project: &mut Project,
        path: Option<String>,
    ) -> Self {
        let default = if project.is_folder("agent") { "agent.out" } else { "agent" };
        let path = path.unwrap_or_else(|| default.to_owned());
        project.drop_if("it is built again from the sources", |own| own == path);
        let mut plan = Self::new(language);
        if !paths::folder(&path).is_empty() {
            plan.build.push(format!("mkdir -p {}", shell::relative(paths::folder(&path))));
        }
        plan.run = shell::absolute(&path);
        plan.executable = Some(path);
        plan
    }

    /// The plan for a program whose entry cannot be told, though it may be among `best`. It builds nothing.
    pub(super) fn for_unknown_layout(
        project: &Project,
        best: &[Entry],
        command: Option<&Command>,
    ) -> Self {
        let is_built = command
            .is_none_or(|command| command.local_program().is_some_and(|path| !project.has(&path)));
        let compiled = [Language::Cpp, Language::Rust]
            .into_iter()
            .find(|&language| is_built && project.sources(language).next().is_some());
        let language = command.and_then(Command::interpreter);
        let language =
            language.or(best.first().map(|entry| entry.language)).or(compiled).unwrap_or_default();
        let mut plan = Self::new(language);
        plan.sources = project.sources(language).map(|source| source.path.clone()).collect();
        match language {
            Language::Python | Language::JavaScript => {}
            Language::Java => java::add_class_path(&mut plan, project),
            Language::Cpp => plan.needs.extend(cpp::json_need(project, &plan.sources)),
            Language::Rust => plan.needs.extend(rust::sdk_need(project, &plan.sources)),
            Language::Other => plan.sources.extend(command.into_iter().flat_map(Command::paths)),
        }
        plan
    }

    fn export(&self) -> Option<String> {
        (!self.environment.is_empty()).then(|| format!("export {}", self.environment.join(" ")))
    }

    /// Whether the plan's own commands have a part in the build.
    fn builds_layout(&self) -> bool {
        // Given commands need nothing more, unless they run a factory, which needs the adapter.
        !matches!(self.own_build, Some(OwnBuild::Given(_)))
            || self.product.is_some()
            || self.factory.is_some()
    }

    pub(super) fn build_script(&self) -> String {
        let mut lines = Vec::from_iter(self.export());
        let Some(own_build) = &self.own_build else {
            lines.extend(self.build.clone());
            return lines.join("\n");
        };
        lines.push(OWN_BUILD_FUNCTIONS.to_owned());
        let (command, tool) = match own_build {
            // A shell of its own keeps its `cd` and `exit` from the rest of the script.
            OwnBuild::Given(given) => (format!("(eval {})", shell::quote_template(given)), None),
            OwnBuild::Makefile { folder, entry } => (
                format!("run_makefile {} {}", shell::relative(folder), shell::quote(entry)),
                Some("make"),
            ),
            OwnBuild::CMake { folder } => {
                (format!("run_cmake {}", shell::relative(folder)), Some("cmake"))
            }
        };
        let mut is_done = Vec::new();
        match tool.filter(|_| !self.build.is_empty()) {
            Some(tool) => {
                let failed =
                    format!("note '{tool} failed, so the program was built from its sources'");
                is_done.push(format!("{{ {command} || {{ {failed}; false; }}; }}"));
            }
            None => lines.push(command),
        }
        is_done.push(match (self.product, &self.executable) {
            (Some(Product::Script), _) => "choose_program script".to_owned(),
            (Some(Product::Any), _) => "choose_program any".to_owned(),
            (None, Some(path)) => format!("[ -f {} ]", shell::relative(path)),
            (None, None) => "false".to_owned(),
        });
        if self.builds_layout() {
            lines.push(format!("if {}; then exit; fi", is_done.join(" && ")));
            lines.push(format!("touch {LAYOUT_FILE}"));
            lines.extend(self.build.clone());
        }
        if let Some(doubt) = &self.doubt {
            let message = shell::quote_template(&format!(
                "error: the build made no single program, and {doubt}"
            ));
            lines.push(format!("printf '%s\\n' {message}; cat {NOTES_FILE}; exit 1"));
        }
        lines.join("\n")
    }

    /// The command of the submission's own build, as a student would type it.
    pub(super) fn own_build_command(&self) -> Option<String> {
        self.own_build.as_ref().map(|own| match own {
            OwnBuild::Given(given) => given.clone(),
            OwnBuild::Makefile { folder, .. } if folder.is_empty() => "make".to_owned(),
            OwnBuild::Makefile { folder, .. } => format!("make -C {}", shell::relative(folder)),
            OwnBuild::CMake { folder } => {
                let build = shell::relative(&paths::join(folder, "build"));
                let source = shell::relative(folder);
                format!(
                    "cmake -S {source} -B {build} -DCMAKE_BUILD_TYPE=Release\ncmake --build {build}"
                )
            }
        })
    }

    /// The `run` that was given, unless it only names the factory that the adapter is to play.
    fn given_run<'a>(&self, settings: &'a AgentSettings) -> Option<&'a str> {
        let names_factory = |given: &str| {
            self.factory.as_ref().is_some_and(|factory| Command::new(given).words.contains(factory))
        };
        settings.run.as_deref().map(str::trim).filter(|given| !names_factory(given))
    }

    /// The command that starts the program, without its arguments.
    pub(super) fn run_command(&self, settings: &AgentSettings) -> String {
        self.given_run(settings).unwrap_or(&self.run).to_owned()
    }

    /// A move-file program's arguments, each after a space.
    pub(super) fn arguments(
        &self,
        settings: &AgentSettings,
        protocol: AgentProtocol,
    ) -> Result<String, RecipeError> {
        if protocol != AgentProtocol::Files
            || self.given_run(settings).is_some_and(shell::has_placeholders)
        {
            return Ok(String::new());
        }
        let args = settings.argument_forms()[0];
        let words = shlex::split(args)
            .ok_or_else(|| RecipeError::BadArguments { args: args.to_owned() })?;
        Ok(words.iter().map(|word| format!(" {}", shell::quote_argument(word))).collect())
    }

    pub(super) fn run_script(
        &self,
        settings: &AgentSettings,
        protocol: AgentProtocol,
    ) -> Result<String, RecipeError> {
        let arguments = self.arguments(settings, protocol)?;
        let mut steps = Vec::from_iter(self.export());
        if let Some(given) = self.given_run(settings) {
            if given.contains("[{") {
                // `[{mark}]` becomes `[x]`, which the shell would take for a pattern.
                steps.push("set -f".to_owned());
            }
            steps.push(adapt(given) + &arguments);
            return Ok(steps.join("; "));
        }
        if self.product.is_some() {
            let file = shell::absolute(PRODUCT_FILE);
            steps.push(format!("if [ -f {file} ]; then IFS= read -r made < {file}"));
            if let Some(OwnBuild::Makefile { folder, .. } | OwnBuild::CMake { folder }) =
                &self.own_build
            {
                steps.extend(enter(folder, protocol));
            } else {
                steps.extend(enter(&self.folder, protocol));
            }
            steps.push(format!(r#"exec "$AGENT/$made"{arguments}; fi"#));
        }
        steps.extend(enter(&self.folder, protocol));
        steps.push(format!("exec {}{arguments}", self.run));
        Ok(steps.join("; "))
    }
}

/// The command after which a program finds its data files in `folder`, unless that is the top one.
fn enter(folder: &str, protocol: AgentProtocol) -> Option<String> {
    let path = shell::absolute(folder);
    (!folder.is_empty()).then(|| match protocol {
        // The move files are in the working folder, so the data files must come to it.
        AgentProtocol::Files => {
            format!(r#"for file in {path}/*; do [ -e "./${{file##*/}}" ] || ln -s "$file" .; done"#)
        }
        _ => format!("cd {path} || exit"),
    })
}

/// A given command, made to fit the host: Java would size its heap from the whole machine.
fn adapt(given: &str) -> String {
    let (program, rest) = given.split_once(' ').unwrap_or((given, ""));
    let command = match program {
        "java" => format!("{} {rest}", java::launcher()),
        _ => given.to_owned(),
    };
    let is_simple = !given.contains([';', '&', '|', '\n', '(', '`'])
        && !program.contains('=')
        && !["exec", "exit", "eval", "command", ".", ":", "!"].contains(&program);
    if is_simple { format!("exec {command}") } else { command }
}
