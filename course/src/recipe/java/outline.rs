//! The package and the classes of a Java file.

use crate::recipe::source::Source;
use crate::recipe::tokens;

#[derive(Debug)]
pub(super) struct Outline {
    /// Dotted, and empty for the default package.
    pub(super) package: String,
    /// Interfaces, enums and records count as classes.
    pub(super) classes: Vec<Class>,
}

#[derive(Debug, Default)]
pub(super) struct Class {
    pub(super) simple_name: String,
    /// The name by which the JVM loads it, such as `edu.Outer$Inner`.
    pub(super) binary_name: String,
    pub(super) is_top_level: bool,
    pub(super) is_public: bool,
    pub(super) is_abstract: bool,
    /// The simple names of what it extends and implements.
    pub(super) supertypes: Vec<String>,
    pub(super) has_main: bool,
    /// The simple name of the type of its field `FACTORY`.
    pub(super) factory_field: Option<String>,
}

impl Outline {
    pub(super) fn of(source: &Source) -> Self {
        let tokens: Vec<_> = source.tokens.iter().map(String::as_str).collect();
        let declaration = tokens.iter().skip_while(|token| **token != "package").skip(1);
        let package = declaration.take_while(|token| **token != ";").copied().collect();
        let mut outline = Self { package, classes: Vec::new() };
        // For each open brace, the index of the class whose body it opens.
        let mut scopes: Vec<Option<usize>> = Vec::new();
        let mut start = 0;
        for (at, token) in tokens.iter().enumerate() {
            if !matches!(*token, "{" | "}" | ";") {
                continue;
            }
            let statement = &tokens[start..at];
            start = at + 1;
            let owner = scopes.last().copied().flatten();
            if let Some(owner) = owner {
                outline.classes[owner].read_member(statement);
            }
            if *token == "{" {
                // A class inside a method cannot be loaded by its name.
                let is_member = scopes.is_empty() || owner.is_some();
                scopes.push(is_member.then(|| outline.declare(statement, owner)).flatten());
            } else if *token == "}" {
                scopes.pop();
            }
        }
        outline
    }

    pub(super) fn top_level(&self) -> impl Iterator<Item = &Class> {
        self.classes.iter().filter(|class| class.is_top_level)
    }

    /// Adds the class that `header` declares, if it declares one, and returns its index.
    fn declare(&mut self, header: &[&str], owner: Option<usize>) -> Option<usize> {
        let at = header.windows(2).position(|pair| {
            matches!(pair[0], "class" | "interface" | "enum" | "record") && tokens::is_word(pair[1])
        })?;
        let (modifiers, name) = (&header[..=at], header[at + 1]);
        let supertypes =
            header[at..].iter().skip_while(|token| !matches!(**token, "extends" | "implements"));
        self.classes.push(Class {
            simple_name: name.to_owned(),
            binary_name: match owner {
                Some(owner) => format!("{}${name}", self.classes[owner].binary_name),
                None => qualified(&self.package, name),
            },
            is_top_level: owner.is_none(),
            is_public: modifiers.contains(&"public"),
            is_abstract: modifiers.contains(&"abstract") || modifiers.contains(&"interface"),
            supertypes: outside_angle_brackets(supertypes.copied()),
            ..Class::default()
        });
        Some(self.classes.len() - 1)
    }
}

impl Class {
    fn read_member(&mut self, declaration: &[&str]) {
        self.has_main |= declaration.windows(3).any(|words| words == ["void", "main", "("]);
        let field = declaration.split(|token| *token == "=").next().unwrap_or_default();
        if let [modifiers @ .., kind, "FACTORY"] = field
            && modifiers.contains(&"static")
        {
            self.factory_field = Some((*kind).to_owned());
        }
    }
}

pub(super) fn qualified(package: &str, name: &str) -> String {
    if package.is_empty() { name.to_owned() } else { format!("{package}.{name}") }
}

/// The words that are not type arguments.
fn outside_angle_brackets<'a>(tokens: impl Iterator<Item = &'a str>) -> Vec<String> {
    let mut depth = 0;
    let mut words = Vec::new();
    for token in tokens {
        match token {
            "<" => depth += 1,
            ">" => depth -= 1,
            _ if depth <= 0 && tokens::is_word(token) => words.push(token.to_owned()),
            _ => {}
        }
    }
    words
}
