//! Finds out which languages and libraries a submission gets on this machine.

use turnstone_course::Need;
use turnstone_protocol::work::{HostFault, HostTools, InstalledLanguage, SandboxLimits};

use super::JobRunner;

/// Prints the name and the version of each installed package, one on each line.
const LIST_PYTHON_PACKAGES: &str = r#"python3 -c 'from importlib.metadata import distributions
for package in distributions(): print(package.metadata["Name"], package.version)'"#;
const RUST_CRATES: [&str; 4] = ["rand", "serde", "serde_json", "turnstone-sdk"];

impl JobRunner<'_> {
    /// The languages that run in a sandbox with these tools.
    pub(crate) fn inventory(
        &mut self,
        tools: &HostTools,
    ) -> Result<Vec<InstalledLanguage>, HostFault> {
        self.use_tools(tools, SandboxLimits { allow_built_in: true, ..SandboxLimits::default() })?;
        let mut installed = Vec::new();
        for (name, command, libraries) in [
            ("Python", "python3", self.python_packages()?),
            ("JavaScript", "node", Vec::new()),
            ("Java", "java", self.library(Need::Gson, "Gson")),
            ("C and C++", "gcc", self.library(Need::NlohmannJson, "nlohmann/json")),
            ("Rust", "rustc", RUST_CRATES.map(str::to_owned).into()),
        ] {
            let Some(version) = self.version_of(command)? else { continue };
            let (name, command) = (name.to_owned(), command.to_owned());
            installed.push(InstalledLanguage { name, command, version, libraries });
        }
        Ok(installed)
    }

    fn python_packages(&self) -> Result<Vec<String>, HostFault> {
        let printed = self.output_of(LIST_PYTHON_PACKAGES)?.unwrap_or_default();
        let mut packages: Vec<String> = printed.lines().map(str::to_owned).collect();
        packages.sort_by_key(|package| package.to_lowercase());
        packages.dedup();
        Ok(packages)
    }

    /// A list of the library's `name`, which is empty unless the machine has it.
    fn library(&self, need: Need, name: &str) -> Vec<String> {
        Vec::from_iter(self.builder.launcher.tools.provide(&[need]).ok().map(|_| name.to_owned()))
    }
}
