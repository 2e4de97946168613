//! Java packages, and the Tsuro course's factories.

use std::io::Cursor;

use turnstone_course::{Files, Recipe};
use turnstone_protocol::work::AgentSettings;
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use super::{Listing, check, check_each, files, recipe, starter_text, summary, text};

const FRAMEWORK: Listing = &[
    ("fw/AgentFactory.java", "package uwlcs452552.h5; public interface AgentFactory {}"),
    ("fw/Run.java", "package uwlcs452552.h5.test; class Run { static void main() {} }"),
    (
        "fw/PureRandomAgent.java",
        "package uwlcs452552.h5.players; class PureRandomAgent { static AgentFactory FACTORY; }",
    ),
];
const FACTORY: &str = "package s; import uwlcs452552.h5.*; class F implements AgentFactory {}";

#[test]
fn only_the_classes_that_the_program_names_are_compiled() {
    check_each(&[(
        &[
            (
                "src/main/java/Bot.java",
                "package a.b; import c.*; class Bot { S s; void main() {} }",
            ),
            ("src/main/java/x/Search.java", "package c; class S { T t; }"),
            ("src/main/java/x/T-1.java", "package c; public record T() {}"),
            ("backup/Search.java", "package c; class S {}"),
            ("src/main/java/Junk.java", "package a.b; class Junk {"),
            ("src/test/java/BotTest.java", "package a.b; class BotTest { void main() {} }"),
            ("lib/my util.jar", ""),
        ],
        &[
            "-d . ./src/main/java/Bot.java ./src/main/java/x/Search.java ./src/main/java/x/T.java\n",
            " a.b.Bot\n",
            "CLASSPATH=\"$AGENT\":\"$AGENT\"/'lib/my util.jar'",
            "!Gson",
            "!GSON_JAR",
        ],
    )]);
}

#[test]
fn the_starters_library_joins_the_agents_package() {
    let agent = format!("package edu.me;\n{}", starter_text("java", "Agent.java"));
    let recipe = recipe(&files(&[("Agent.java", &agent)])).unwrap();
    check(&recipe.run, &[" edu.me.Agent"]);
    assert!(text(&recipe.files, "Turnstone.java").starts_with("package edu.me;"));
    assert!(text(&recipe.files, "client/Stdio.java").starts_with("package client;"));
}

#[test]
fn the_students_factory_is_told_from_the_frameworks() {
    let holder = "package s; class H { public static final AgentFactory FACTORY = new F(); }";
    let other = "class G implements AgentFactory {}";
    let cases: &[(Listing, &[&str])] = &[
        (&[("F.java", FACTORY)], &["CourseAdapter s.F\n", "Gson]", "!./fw/Run.java"]),
        (&[("F.java", FACTORY), ("H.java", holder)], &["CourseAdapter s.H\n"]),
        (&[("O.java", "class O { static class I implements AgentFactory {} }")], &["'O$I'\n"]),
        (
            &[("B.java", "abstract class B implements AgentFactory {} class C extends B {}")],
            &["CourseAdapter C\n"],
        ),
        (&[("F.java", FACTORY), ("G.java", other)], &["F.java, G.java", "run = \"java s.F\""]),
        (
            &[("F.java", FACTORY), ("G.java", other), ("agent.toml", "run = 'java G'")],
            &["CourseAdapter G\n"],
        ),
        (&[("N.java", "/* class N implements AgentFactory {} */")], &["no AgentFactory of your"]),
    ];
    for (own, parts) in cases {
        check(&summary(recipe(&files(&[FRAMEWORK, own].concat()))), parts);
    }
}

#[test]
fn the_framework_may_come_from_the_instructor() {
    let alone = files(&[("F.java", FACTORY)]);
    check(&summary(recipe(&alone)), &["instructor must set `library` under [hosted]"]);

    let mut jar = ZipWriter::new(Cursor::new(Vec::new()));
    jar.start_file("uwlcs452552/h5/AgentFactory.class", SimpleFileOptions::default()).unwrap();
    let jar = Files::from_iter([("h5.jar".to_owned(), jar.finish().unwrap().into_inner())]);
    let with_copy = files(&[("F.java", FACTORY), ("own/AgentFactory.java", FRAMEWORK[0].1)]);
    for (library, part) in [(files(FRAMEWORK), "./fw/AgentFactory.java"), (jar, "/h5.jar:")] {
        for submission in [&alone, &with_copy] {
            let found =
                summary(Recipe::of(submission, Some(&library), &AgentSettings::default(), None));
            check(&found, &["CourseAdapter s.F\n", part, "!<own/"]);
        }
    }
}
